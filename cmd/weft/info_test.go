package main

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/weft-fabric/weft"
	"github.com/weft-fabric/weft/internal/testenv"
)

// runLine runs a command line that is split at spaces.
func runLine(t *testing.T, line string) (stdout, stderr string, status int) {
	t.Helper()
	var out, errOut strings.Builder
	status = run(t.Context(), strings.Fields(line), &out, &errOut)
	return out.String(), errOut.String(), status
}

// infoOutput returns what a "weft info" that must succeed prints.
func infoOutput(t *testing.T, flags string) string {
	t.Helper()
	stdout, stderr, status := runLine(t, "info "+flags)
	if status != 0 || stderr != "" {
		t.Fatalf("weft info %s: status %d, stderr %q", flags, status, stderr)
	}
	return stdout
}

func skipWithoutSHM(t *testing.T) {
	t.Helper()
	testenv.Need(t, slices.Contains(weft.Providers(), "shm"), "needs the shm provider")
}

func TestInfoSummarizesEachMatch(t *testing.T) {
	skipWithoutSHM(t)
	const want = `provider: shm
    fabric: shm
    domain: shm
    type: FI_EP_MSG
    protocol: FI_PROTO_WEFT_SHM
    src: shm://cache
`
	for _, flags := range []string{
		"-p SHM -t msg -c tagged,send -m context -d shm -f shm -a str -s cache",
		"--provider=^tcp --ep_type=FI_EP_MSG --caps=FI_TAGGED|FI_SEND --mode=FI_CONTEXT " +
			"--domain=shm --fabric=shm --addr_format=FI_ADDR_STR --src_addr=shm://cache",
	} {
		if got := infoOutput(t, flags); got != want {
			t.Errorf("weft info %s printed\n%swant\n%s", flags, got, want)
		}
	}
}

func TestInfoVerboseShowsNestedAttributes(t *testing.T) {
	got := infoOutput(t, "-v -p tcp -t rdm -s 127.0.0.1")
	for _, want := range []string{"---\nprovider: tcp\n", "\nsrc: tcp://127.0.0.1:0\ndest: none\ntx:\n", "\n    inject_size: 4096\n", "\n    threading: FI_THREAD_SAFE\n"} {
		if !strings.Contains(got, want) {
			t.Errorf("output lacks %q:\n%s", want, got)
		}
	}
}

func TestInfoAsksEachProviderAboutAnAddress(t *testing.T) {
	skipWithoutSHM(t)
	if !inNetNS(t) {
		return
	}
	testenv.IP(t, "addr add 192.0.2.1/32 dev lo")
	for flags, want := range map[string][]string{ // each as src>dest
		"-P 7000 -a ipv4 -f 127.0.0.0/8":       {"tcp://127.0.0.1:7000>"},
		"-P 7000 -p shm":                       {"shm://7000>"},
		"-s 127.0.0.1 -P 7000":                 {"tcp://127.0.0.1:7000>", "shm://7000>"},
		"-n ::1 -P 7000":                       {"tcp://[::1]:0>tcp://[::1]:7000", ">shm://7000"},
		"-n 192.0.2.1":                         {"tcp://192.0.2.1:0>tcp://192.0.2.1:0"},
		"-n 192.0.2.1:7000 -P 7000":            {"tcp://192.0.2.1:0>tcp://192.0.2.1:7000"},
		"-n 192.0.2.1 -P 7000 -s 192.0.2.1:80": {"tcp://192.0.2.1:80>tcp://192.0.2.1:7000"},
		"-n fi_sockaddr_in://127.0.0.1:7000":   {"tcp://127.0.0.1:0>tcp://127.0.0.1:7000"},
		"-n shm://cache":                       {">shm://cache"},
	} {
		var infos []weft.Info
		if err := json.Unmarshal([]byte(infoOutput(t, "--json -t rdm -p ^auto,udp "+flags)), &infos); err != nil {
			t.Fatal(err)
		}
		var got []string
		for _, info := range infos {
			got = append(got, info.Src.String()+">"+info.Dest.String())
		}
		if !slices.Equal(got, want) {
			t.Errorf("weft info %s = %q, want %q", flags, got, want)
		}
	}
}

func TestInfoListsProvidersThatTheEnvironmentAllows(t *testing.T) {
	if got := strings.Fields(infoOutput(t, "-l")); !slices.Equal(got, weft.Providers()) {
		t.Errorf("-l = %q, want %q", got, weft.Providers())
	}
	t.Setenv("FI_PROVIDER", "^shm,auto")
	if got := infoOutput(t, "--list"); got != "tcp\nudp\n" {
		t.Errorf("--list without shm and auto = %q", got)
	}
}

func TestInfoShowsEvenABadSetting(t *testing.T) {
	t.Setenv("FI_WEFT_PEER_TIMEOUT", "soon")
	if got := infoOutput(t, "-e"); !strings.Contains(got, "# Default: 30s\nFI_WEFT_PEER_TIMEOUT=soon\n") {
		t.Errorf("-e printed\n%s", got)
	}
	var got []weft.Setting
	if err := json.Unmarshal([]byte(infoOutput(t, "--env --json")), &got); err != nil || !slices.Equal(got, weft.Settings()) {
		t.Errorf("--env --json = %v, %v", got, err)
	}
}

func TestInfoSaysWhatRDMALacks(t *testing.T) {
	stdout, stderr, status := runLine(t, "info")
	for _, provider := range []string{"verbs", "ofi"} {
		if status != 0 || strings.Contains(stdout, "provider: "+provider) == strings.Contains(stderr, provider+" is not available: ") {
			t.Errorf("status %d, and %s is not either listed or explained:\n%s%s", status, provider, stdout, stderr)
		}
	}
}

func TestInfoSaysThatSHMNeedsLinux(t *testing.T) {
	for _, line := range []string{"info", "info -p shm"} {
		_, stderr, _ := runLine(t, line)
		if strings.Contains(stderr, ": it needs Linux\n") == slices.Contains(weft.Providers(), "shm") {
			t.Errorf("weft %s, with providers %q:\n%s", line, weft.Providers(), stderr)
		}
	}
}

func TestInfoSaysWhyNothingMatches(t *testing.T) {
	skipWithoutSHM(t)
	const want = `weft: no provider matches
  tcp: endpoint.type: asked for FI_EP_DGRAM, on offer: FI_EP_RDM or FI_EP_MSG
  shm: endpoint.type: asked for FI_EP_DGRAM, on offer: FI_EP_RDM or FI_EP_MSG
`
	if stdout, stderr, status := runLine(t, "info -t dgram -p tcp,shm"); status == 0 || stdout != "" || stderr != want {
		t.Errorf("status %d, stdout %q, stderr\n%s", status, stdout, stderr)
	}
}

func TestBadInputIsNamedOnOneLine(t *testing.T) {
	for line, want := range map[string]string{
		"inf":                            `unknown command "inf"`,
		"info extra":                     `"extra"`,
		"info --colour":                  "--colour",
		"info -t stream":                 `--ep_type: invalid argument: unknown endpoint type "stream"`,
		"info -c msg|taged":              `unknown capability "taged"`,
		"info -m fast":                   `unknown mode "fast"`,
		"info -a ipx":                    `unknown address format "ipx"`,
		"info -P 70000":                  `--port: "70000"`,
		"info -n 127.0.0.256":            `--node: parse address "`,
		"info -s ftp://127.0.0.1":        `unknown provider "ftp"`,
		"info -n 127.0.0.1:7000 -P 7001": "at odds with --port 7001",

		"bench lat -S 4q":               `--size: "4q"`,
		"bench lat -S 8,2g":             `"2g" is more than the limit of 1 GiB`,
		"bench lat -I 0":                `--iterations: "0"`,
		"bench lat --cpus 0,1,2":        `--cpus: "0,1,2"`,
		"bench fast 127.0.0.1":          `unknown test "fast"`,
		"bench lat 127.0.0.1:70000":     `port "70000"`,
		"check --run (":                 "--run: ",
		"check --run nothing":           "no case matches",
		"check --timeout 0s":            "--timeout: ",
		"check --soak long":             `--soak: "long" is not a time`,
		"check --soak=":                 `--soak: ""`,
		"check --soak 1s --listen":      "takes no host",
		"ping":                          "give the host",
		"ping -c 0 127.0.0.1":           `--count: "0"`,
		"ping --timeout soon 127.0.0.1": `--timeout: "soon"`,
		"pingpong -S some":              `--size: "some"`,
		"pingpong -I 1.5":               `--iterations: "1.5"`,
		"pingpong -e stream":            `"stream"`,
		"pingpong -m rma":               `--mode: "rma"`,
		"pingpong -B http":              `--src_port: "http"`,
		"pingpong -s 127.0.0.256":       "--src_addr: ",
		"pingpong shm://cache":          `"shm://cache" is not a host`,
		"pingpong -P 1 127.0.0.1:2":     "at odds with --dst_port 1",
	} {
		stdout, stderr, status := runLine(t, line)
		oneLine := strings.HasPrefix(stderr, "weft: ") && strings.Count(stderr, "\n") == 1
		if status == 0 || stdout != "" || !oneLine || !strings.Contains(stderr, want) {
			t.Errorf("weft %s: status %d, stdout %q, stderr %q; want one line with %q", line, status, stdout, stderr, want)
		}
	}
}
