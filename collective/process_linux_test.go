package collective

import (
	"fmt"
	"os"
	"os/exec"
	"syscall"
	"testing"

	"github.com/weft-fabric/weft/internal/testenv"
	"github.com/weft-fabric/weft/internal/testenv/expect"
)

// Three hosts on a bridge have five ranks, so some pairs share memory and some do not.
func TestAcrossNamespaces(t *testing.T) {
	if !testenv.InNetNS(t) {
		return
	}
	nsenter := testenv.Program(t, "nsenter")
	testenv.IP(t, "link add br0 type bridge", "link set br0 up")
	var hosts []string
	for i := range 3 {
		holder := exec.CommandContext(t.Context(), "sleep", "600")
		holder.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWNET, Pdeathsig: syscall.SIGKILL}
		expect.OK(t, holder.Start())
		t.Cleanup(func() { _ = holder.Wait() }) // the test's end kills it
		hosts = append(hosts, fmt.Sprintf("--net=/proc/%d/ns/net", holder.Process.Pid))
		testenv.IP(t, fmt.Sprintf("link add v%d up master br0 type veth peer name eth0 netns %d", i, holder.Process.Pid))
		setup := exec.CommandContext(t.Context(), nsenter, hosts[i], "sh", "-ec",
			fmt.Sprintf("ip link set lo up; ip address add 192.0.2.%d/24 dev eth0; ip link set eth0 up", i+1))
		setup.Stderr = os.Stderr
		expect.OK(t, setup.Run())
		testenv.AwaitCarrier(t, fmt.Sprint("v", i))
	}
	var addresses []string
	for rank := range 5 {
		addresses = append(addresses, fmt.Sprintf("auto://192.0.2.%d:0", rank%3+1))
	}
	ps := startRanks(t, addresses, func(rank int) []string { return []string{nsenter, hosts[rank%3]} })
	ps.tell("all 0")
	ps.succeed(t)
}
