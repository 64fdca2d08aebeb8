package weft

import (
	"cmp"
	"fmt"
	"log/slog"
	"math"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/weft-fabric/weft/internal/errno"
)

// A Setting is an environment variable that Weft reads. Settings only supply
// defaults: what a program asks for wins.
type Setting struct {
	Name    string `json:"name"`
	Meaning string `json:"meaning"`
	Default string `json:"default"` // what holds while it is unset
	Value   string `json:"value"`   // its current value, empty if unset
}

var (
	envProvider = Setting{
		Name:    "FI_PROVIDER",
		Meaning: "Providers to use, separated by commas; after a leading ^, those not to use",
		Default: "all",
	}
	envLogLevel = Setting{
		Name:    "FI_LOG_LEVEL",
		Meaning: "How much to log to standard error: warn, trace, info or debug",
		Default: "no logging",
	}
	envIface = Setting{
		Name:    "FI_TCP_IFACE",
		Meaning: "The network interface that tcp uses",
		Default: "any",
	}
	envPortLow = Setting{
		Name:    "FI_TCP_PORT_LOW_RANGE",
		Meaning: "The lowest port that tcp picks to listen on",
		Default: "the system's choice, or 1024 if only the highest is set",
	}
	envPortHigh = Setting{
		Name:    "FI_TCP_PORT_HIGH_RANGE",
		Meaning: "The highest port that tcp picks to listen on",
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
)

// Settings returns every environment variable that Weft reads, with its
// current value, valid or not.
func Settings() []Setting {
	list := []Setting{envProvider, envLogLevel, envIface, envPortLow, envPortHigh, envPeerTimeout, envSHMDir}
	for i, s := range list {
		list[i].Value = s.value()
	}
	return list
}

func (s Setting) value() string { return strings.TrimSpace(os.Getenv(s.Name)) }

func (s Setting) invalid(want string) error {
	return errno.Invalid.With(fmt.Sprintf("%s=%q: want %s", s.Name, s.value(), want))
}

// An environment holds the settings at one moment. A zero field is unset.
type environment struct {
	iface, shmDir     string
	portLow, portHigh uint16        // both zero, or a range that is not empty
	peerTimeout       time.Duration // negative for no limit
	logLevel          *slog.Level
}

// readEnv reads the settings afresh, and fails on the first that is invalid.
func readEnv() (environment, error) {
	low, high, portErr := readPortRange()
	timeout, timeoutErr := readPeerTimeout()
	level, levelErr := readLogLevel()
	if err := cmp.Or(portErr, timeoutErr, levelErr); err != nil {
		return environment{}, err
	}
	return environment{
		iface:       envIface.value(),
		shmDir:      envSHMDir.value(),
		portLow:     low,
		portHigh:    high,
		peerTimeout: timeout,
		logLevel:    level,
	}, nil
}

func readPortRange() (low, high uint16, err error) {
	const firstUnprivileged = 1024
	low, lowErr := envPortLow.port()
	high, highErr := envPortHigh.port()
	if err := cmp.Or(lowErr, highErr); err != nil || low == 0 && high == 0 {
		return 0, 0, err
	}
	high = cmp.Or(high, math.MaxUint16)
	low = cmp.Or(low, min(firstUnprivileged, high))
	if low > high {
		return 0, 0, envPortLow.invalid(fmt.Sprintf("no more than %s=%d", envPortHigh.Name, high))
	}
	return low, high, nil
}

func (s Setting) port() (uint16, error) {
	n, err := strconv.ParseUint(cmp.Or(s.value(), "0"), 10, 16)
	if err != nil {
		return 0, s.invalid("a port from 0 to 65535")
	}
	return uint16(n), nil
}

func readPeerTimeout() (time.Duration, error) {
	text := strings.ToLower(strings.ReplaceAll(envPeerTimeout.value(), " ", ""))
	d, err := time.ParseDuration(text)
	switch {
	case text == "":
		return 0, nil
	case text == "off", err == nil && d == 0:
		return -1, nil
	case err != nil, d < 0:
		return 0, envPeerTimeout.invalid("a duration such as 30s, or off")
	}
	return d, nil
}

func readLogLevel() (level *slog.Level, err error) {
	switch strings.ToLower(envLogLevel.value()) {
	case "":
	case "warn":
		level = new(slog.LevelWarn)
	case "trace", "info": // libfabric's trace lies between its warn and info
		level = new(slog.LevelInfo)
	case "debug":
		level = new(slog.LevelDebug)
	default:
		err = envLogLevel.invalid("warn, trace, info or debug")
	}
	return level, err
}
