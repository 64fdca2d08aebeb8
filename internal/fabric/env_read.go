package fabric

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"log/slog"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
)

// MinMTU is the least that an IP packet may be limited to.
const MinMTU = 576

// MaxServiceLevel is the highest that InfiniBand has.
const MaxServiceLevel = 15

// An Env holds the settings at one moment. A zero field is unset.
type Env struct {
	Iface, SHMDir           string
	PortLow, PortHigh       uint16        // both zero, or a range that is not empty
	PeerTimeout             time.Duration // negative for no limit
	Linger                  time.Duration // negative for not at all
	WatchIdle               bool
	Advertise               Advertised
	Budget                  int
	LogLevel                *slog.Level
	SHMUsers                []int
	MTU                     int
	XRC, TrustedFabric      bool
	MaxPeers, MaxHandshakes int // negative for no limit
	Rails                   []string

	TrafficClass, ServiceLevel uint8
}

// ReadEnv reads the settings afresh, and fails on the first that is invalid.
func ReadEnv() (Env, error) {
	low, high, err := readPortRange()
	env := Env{
		Iface:         EnvIface.Value(),
		SHMDir:        envSHMDir.Value(),
		PortLow:       low,
		PortHigh:      high,
		LogLevel:      readLogLevel(),
		Rails:         EnvRails.words(),
		Advertise:     read(&err, readAdvertised),
		PeerTimeout:   read(&err, envPeerTimeout.durationOrOff),
		Linger:        read(&err, envLinger.durationOrOff),
		WatchIdle:     read(&err, envWatchIdle.yesOrNo),
		Budget:        read(&err, readBudget),
		MTU:           read(&err, readMTU),
		XRC:           read(&err, envXRC.yesOrNo),
		TrustedFabric: read(&err, envTrustedFabric.yesOrNo),
		SHMUsers:      read(&err, readUsers),
		MaxPeers:      read(&err, envMaxPeers.countOrOff),
		MaxHandshakes: read(&err, envMaxHandshakes.countOrOff),
		TrafficClass:  read(&err, func() (uint8, error) { return envTrafficClass.upTo(math.MaxUint8) }),
		ServiceLevel:  read(&err, func() (uint8, error) { return envServiceLevel.upTo(MaxServiceLevel) }),
	}
	if err != nil {
		return Env{}, err
	}
	return env, nil
}

// read returns a setting's value, and keeps its error if that is the first.
func read[T any](first *error, value func() (T, error)) T {
	v, err := value()
	*first = cmp.Or(*first, err)
	return v
}

func readPortRange() (low, high uint16, err error) {
	low, lowErr := envPortLow.port()
	high, highErr := envPortHigh.port()
	if err := cmp.Or(lowErr, highErr); err != nil || low == 0 && high == 0 {
		return 0, 0, err
	}
	if low, high = PortRange(low, high); low > high {
		return 0, 0, envPortLow.invalid(fmt.Sprintf("no more than %s=%d", envPortHigh.Name, high))
	}
	return low, high, nil
}

// PortRange fills in the end that is missing.
func PortRange(low, high uint16) (uint16, uint16) {
	const firstUnprivileged = 1024
	high = cmp.Or(high, math.MaxUint16)
	return cmp.Or(low, min(firstUnprivileged, high)), high
}

func (s Setting) port() (uint16, error) {
	n, err := strconv.ParseUint(cmp.Or(s.Value(), "0"), 10, 16)
	if err != nil {
		return 0, s.invalid("a port from 0 to 65535")
	}
	return uint16(n), nil
}

func (s Setting) upTo(highest uint8) (uint8, error) {
	digits, base := strings.ToLower(cmp.Or(s.Value(), "0")), 10
	if hex, ok := strings.CutPrefix(digits, "0x"); ok {
		digits, base = hex, 16
	}
	n, err := strconv.ParseUint(digits, base, 8)
	if err != nil || uint8(n) > highest {
		return 0, s.invalid(fmt.Sprintf("a number from 0 to %d", highest))
	}
	return uint8(n), nil
}

// words returns the items of a list.
func (s Setting) words() []string {
	return slices.Collect(strings.FieldsFuncSeq(s.Value(), func(r rune) bool { return r == ',' || unicode.IsSpace(r) }))
}

// yesOrNo takes the words that libfabric does.
func (s Setting) yesOrNo() (bool, error) {
	switch strings.ToLower(s.Value()) {
	case "", "0", "no", "off", "false":
		return false, nil
	case "1", "yes", "on", "true":
		return true, nil
	}
	return false, s.invalid("yes or no")
}

// durationOrOff is negative for zero or off. It wants a unit, since libfabric's own times are in several.
func (s Setting) durationOrOff() (time.Duration, error) {
	text := strings.ToLower(strings.ReplaceAll(s.Value(), " ", ""))
	d, err := time.ParseDuration(text)
	switch {
	case text == "":
		return 0, nil
	case text == "off", err == nil && d == 0:
		return -1, nil
	case err != nil, d < 0:
		return 0, s.invalid("a duration such as 30s, or off")
	}
	return d, nil
}

func readLogLevel() (level *slog.Level) {
	switch strings.ToLower(envLogLevel.Value()) {
	case "":
	case "trace", "info": // libfabric's trace lies between its warn and info
		level = new(slog.LevelInfo)
	case "debug":
		level = new(slog.LevelDebug)
	default: // the variable is shared with libfabric, which takes any other word for warn
		level = new(slog.LevelWarn)
	}
	return level
}

func readUsers() (users []int, err error) {
	for _, word := range envSHMUsers.words() {
		uid, err := strconv.ParseUint(word, 10, 32)
		if err != nil {
			return nil, envSHMUsers.invalid("numeric user ids, such as 1000,1001")
		}
		users = append(users, int(uid))
	}
	return users, nil
}

// countOrOff is negative for zero or off.
func (s Setting) countOrOff() (int, error) {
	text := strings.ToLower(s.Value())
	n, err := strconv.ParseUint(text, 10, 31)
	switch {
	case text == "":
		return 0, nil
	case text == "off", err == nil && n == 0:
		return -1, nil
	case err != nil:
		return 0, s.invalid("a number in plain digits, or off")
	}
	return int(n), nil
}

// readBudget takes k, m and g for powers of 1024, in any spelling.
func readBudget() (int, error) {
	const least = 64 << 10
	text := strings.ToLower(envBudget.Value())
	if text == "" {
		return 0, nil
	}
	digits := strings.TrimRightFunc(text, unicode.IsLetter)
	power := slices.Index([]string{"", "k", "m", "g"}, strings.TrimSuffix(strings.TrimSuffix(text[len(digits):], "b"), "i"))
	n, err := strconv.ParseFloat(strings.TrimSpace(digits), 64)
	if n = math.Ldexp(n, 10*power); err != nil || power < 0 || n < least || n >= math.MaxInt {
		return 0, envBudget.invalid("a size of at least 64KiB, such as 16MiB")
	}
	return int(n), nil
}

func readMTU() (int, error) {
	n, err := strconv.ParseUint(cmp.Or(envMTU.Value(), "0"), 10, 31)
	if err != nil || n != 0 && n < MinMTU {
		return 0, envMTU.invalid(fmt.Sprintf("a number of bytes, at least %d", MinMTU))
	}
	return int(n), nil
}

// ReadKeyFile returns the file's bytes, less what editors add around a line of text.
func ReadKeyFile(path string) ([]byte, error) {
	const longest = 64 << 10
	file, err := os.Open(path)
	if err != nil {
		return nil, EnvAuthKeyFile.invalid("a file that can be read (" + err.Error() + ")")
	}
	defer file.Close() //nolint:errcheck // it was only read
	key, err := io.ReadAll(io.LimitReader(file, longest+1))
	if err != nil {
		return nil, EnvAuthKeyFile.invalid("a file that can be read (" + err.Error() + ")")
	}
	tooLong := len(key) > longest
	if key = bytes.TrimRight(bytes.TrimPrefix(key, []byte("\ufeff")), "\r\n"); len(key) == 0 || tooLong {
		return nil, EnvAuthKeyFile.invalid("a file with a key of 1 to 65,536 bytes")
	}
	return key, nil
}

// Logger returns the one that the settings ask for.
func (env *Env) Logger() *slog.Logger {
	if env.LogLevel == nil {
		return slog.New(slog.DiscardHandler)
	}
	return slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: *env.LogLevel})).With("lib", "weft")
}
