package fabric

import (
	"fmt"
	"os"
	"strings"

	"github.com/weft-fabric/weft/internal/errno"
)

// A Setting is an environment variable.
type Setting struct{ Name, Meaning, Default string }

// The settings.
var (
	EnvProvider = Setting{
		Name:    "FI_PROVIDER",
		Meaning: "Providers to use, separated by commas; after a leading ^, those not to use",
		Default: "all",
	}
	envLogLevel = Setting{
		Name:    "FI_LOG_LEVEL",
		Meaning: "How much to log to standard error: warn, trace, info or debug",
		Default: "no logging",
	}
	EnvIface = Setting{
		Name:    "FI_TCP_IFACE",
		Meaning: "The network interface whose address an endpoint over IP reports",
		Default: "any",
	}
	envPortLow = Setting{
		Name:    "FI_TCP_PORT_LOW_RANGE",
		Meaning: "The lowest port to pick for listening",
		Default: "the system's choice, or 1024 if only the highest is set",
	}
	envPortHigh = Setting{
		Name:    "FI_TCP_PORT_HIGH_RANGE",
		Meaning: "The highest port to pick for listening",
		Default: "the system's choice, or 65535 if only the lowest is set",
	}
	envPeerTimeout = Setting{
		Name:    "FI_WEFT_PEER_TIMEOUT",
		Meaning: "How long a peer may stay silent before it counts as dead, such as 5s; 0 or off for no limit",
		Default: "30s",
	}
	envSHMDir = Setting{
		Name:    "FI_WEFT_SHM_DIR",
		Meaning: "A directory for shm's sockets, for peers in different network namespaces",
		Default: "the abstract socket namespace",
	}
	envSHMUsers = Setting{
		Name:    "FI_WEFT_SHM_USERS",
		Meaning: "The numeric ids of other users that shm talks to, separated by commas",
		Default: "none",
	}
	EnvAuthKeyFile = Setting{
		Name:    "FI_WEFT_AUTH_KEY_FILE",
		Meaning: "A file with the authorization key that every peer must prove",
		Default: "no key",
	}
	envMTU = Setting{
		Name:    "FI_WEFT_MTU",
		Meaning: "The longest IP packet that udp sends, if the interface allows more",
		Default: "the path's",
	}
	envXRC = Setting{
		Name:    "FI_VERBS_PREFER_XRC",
		Meaning: "Whether RDM endpoints on verbs use XRC where the device has it: yes or no",
		Default: "no",
	}
	envTrustedFabric = Setting{
		Name:    "FI_WEFT_TRUSTED_FABRIC",
		Meaning: "Whether devices whose keys can be guessed, as under ofi and on iWARP, may reach memory: yes or no",
		Default: "no",
	}
	envTrafficClass = Setting{
		Name:    "FI_WEFT_TRAFFIC_CLASS",
		Meaning: "The traffic class of RDMA's packets, from 0 to 255: the DSCP times 4, plus the ECN bits",
		Default: "the system's",
	}
	envServiceLevel = Setting{
		Name:    "FI_WEFT_SERVICE_LEVEL",
		Meaning: "The service level of RDMA's packets, from 0 to 15",
		Default: "the system's",
	}
	EnvRails = Setting{
		Name:    "FI_WEFT_RAILS",
		Meaning: "The network interfaces or RDMA devices to use at once, separated by commas",
		Default: "all RDMA devices, and one interface for IP",
	}
	EnvOFIProvider = Setting{
		Name:    "FI_WEFT_OFI_PROVIDER",
		Meaning: "The provider of the system's libfabric that ofi and auto use, such as efa, cxi or tcp",
		Default: "the one in FI_PROVIDER, or that of the host's hardware",
	}
	envMaxPeers = Setting{
		Name:    "FI_WEFT_MAX_PEERS",
		Meaning: "How many peers an endpoint may be connected to; 0 or off for no limit",
		Default: "16384",
	}
	envMaxHandshakes = Setting{
		Name:    "FI_WEFT_MAX_HANDSHAKES",
		Meaning: "How many callers may have yet to introduce themselves; 0 or off for no limit",
		Default: "1024",
	}
	envAdvertise = Setting{
		Name:    "FI_WEFT_ADVERTISE",
		Meaning: "The host, or host:port, by which peers reach an endpoint, as through a NAT; a port is only for one that listens on a fixed port",
		Default: "the address bound",
	}
	envBudget = Setting{
		Name:    "FI_WEFT_BUFFERED_RECV",
		Meaning: "The memory that an endpoint may hold for messages that have no receive yet, such as 16MiB",
		Default: "64MiB",
	}
	envWatchIdle = Setting{
		Name:    "FI_WEFT_WATCH_IDLE",
		Meaning: "Whether the peer timeout also applies while nothing waits on the peer: yes or no",
		Default: "no",
	}
	envLinger = Setting{
		Name:    "FI_WEFT_LINGER",
		Meaning: "How long closing an endpoint may wait for sent messages to arrive, such as 20s; 0 or off for not at all",
		Default: "5s",
	}
)

// Settings are all of them, in the order for showing.
var Settings = []Setting{
	EnvProvider, envLogLevel, EnvIface, envAdvertise, envPortLow, envPortHigh, envPeerTimeout, envWatchIdle, envLinger,
	envSHMDir, envSHMUsers, EnvAuthKeyFile, envMaxPeers, envMaxHandshakes, envBudget, envMTU, envXRC, envTrafficClass, envServiceLevel,
	envTrustedFabric, EnvRails, EnvOFIProvider,
}

// Value returns that of s at present, which is empty if it is unset.
func (s Setting) Value() string { return strings.TrimSpace(os.Getenv(s.Name)) }

func (s Setting) invalid(want string) error {
	return errno.Invalid.With(fmt.Sprintf("%s=%q: want %s", s.Name, s.Value(), want))
}
