package main

import (
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/weft-fabric/weft/internal/testenv"
)

// untimed returns a table's heading, and of its rows what does not vary.
func untimed(table string) []string {
	const width = len("bytes   #sent   #ack     total   ")
	lines := strings.Split(strings.TrimSuffix(table, "\n"), "\n")
	for i := 1; i < len(lines); i++ {
		lines[i] = strings.TrimSpace(lines[i][:min(width, len(lines[i]))])
	}
	return lines
}

func startPingpong(t *testing.T, serverFlags, clientFlags string) (server, client *process) {
	t.Helper()
	port := testenv.Port(t)
	server = startWeft(t, "pingpong -v -B "+port+" "+serverFlags)
	server.stderr.await(t, "waiting for a client")
	return server, startWeft(t, "pingpong -v -P "+port+" 127.0.0.1 "+clientFlags)
}

func TestPingpongOppositeItself(t *testing.T) {
	want := []string{"0       3       =3       0", "1.5k    3       =3       9k", "2m      3       =3       12m"}
	for _, provider := range someProviders() {
		for _, flags := range []string{"-e rdm", "-e msg", "-e msg -m tagged", "-e FI_EP_RDM -m Tagged"} {
			t.Run(provider+" "+flags, func(t *testing.T) {
				flags += " -c -I 3 -S 0,1.5k,2MiB -p " + provider
				server, client := startPingpong(t, flags, flags)
				for _, p := range []*process{client, server} {
					if got := untimed(p.succeeds())[1:]; !slices.Equal(got, want) {
						t.Errorf("rows %q, want %q", got, want)
					}
				}
			})
		}
	}
}

func TestPingpongHandsOutAnAddressThatTheClientReaches(t *testing.T) {
	if !inNetNS(t) {
		return
	}
	testenv.IP(t, "addr add 192.0.2.1/24 dev lo", "addr add 198.51.100.1/24 dev lo")
	for _, c := range []struct{ flags, host, want string }{
		{"", "198.51.100.1", "auto://198.51.100.1:"},
		{"", "tcp://127.0.0.1", "auto://127.0.0.1:"},
		{"", "::1", "auto://[::1]:"},
		{"-6", "[::1]:47592", "auto://[::1]:"},
		{"-s 192.0.2.1", "fi_sockaddr_in://127.0.0.1:47592", "auto://192.0.2.1:"},
		{"-f 192.0.2.0/24", "127.0.0.1", "auto://192.0.2.1:"},
	} {
		server := startWeft(t, "pingpong -v -S 1 "+c.flags)
		server.stderr.await(t, "waiting for a client")
		client := startWeft(t, "pingpong -v -S 1 "+c.host)
		client.succeeds()
		server.succeeds()
		if !strings.Contains(client.stderr.String(), "the server is "+c.want) {
			t.Errorf("%+v:\n%s", c, &client.stderr)
		}
	}
}

func TestPingpongNamesWhatDiffers(t *testing.T) {
	t.Parallel() // each client waits a while for a server that has hung up
	var clients []*process
	for _, c := range []struct{ server, client, want string }{
		{"-S 64 -c", "-S 64", "size 64: wrong data at offset 0"},
		{"-S 64", "-S 65", "size 64: received 65 bytes"},
		{"-S 64", "-S 63", "size 64: received 63 bytes"},
	} {
		server, client := startPingpong(t, c.server, c.client)
		server.failsWith(c.want)
		clients = append(clients, client)
	}
	for _, client := range clients {
		client.failsWith("weft: ")
	}
}

func TestPingpongEndsWhenItsPeerVanishes(t *testing.T) {
	for _, provider := range someProviders() {
		for _, kind := range []string{"msg", "rdm"} {
			t.Run(provider+" "+kind, func(t *testing.T) {
				flags := "-S 8 -I 900m -p " + provider + " -e " + kind
				server, client := startPingpong(t, flags, flags)
				server.stderr.await(t, "testing size")
				client.signal(os.Kill)
				server.failsWith("weft: ")
			})
		}
	}
}

func TestPingpongEndsOnInterrupt(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows cannot send an interrupt")
	}
	waiting := startWeft(t, "pingpong -v -B "+testenv.Port(t))
	waiting.stderr.await(t, "waiting for a client")
	_, busy := startPingpong(t, "-I 900m", "-I 900m")
	busy.stderr.await(t, "testing size")
	for _, p := range []*process{waiting, busy} {
		p.signal(os.Interrupt)
		if status := p.wait(); status != statusInterrupted || strings.Contains(p.stderr.String(), "weft:") {
			t.Errorf("status %d, stderr\n%s", status, &p.stderr)
		}
	}
}

func TestPingpongPassesOnARefusal(t *testing.T) {
	startWeft(t, "pingpong -p tcp -e dgram").failsWith("tcp: endpoint.type: asked for FI_EP_DGRAM")
}
