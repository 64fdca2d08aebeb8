//go:build !portable

package shm

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/weft-fabric/weft/internal/errno"
)

// identify learns the peer's process, which must be of our own user or one of others.
func (c *conn) identify(others []int) error {
	cred, err := unix.GetsockoptUcred(c.watch.FD, unix.SOL_SOCKET, unix.SO_PEERCRED)
	if err != nil {
		return os.NewSyscallError("getsockopt", err)
	}
	uid := int(cred.Uid)
	switch {
	case slices.Contains(others, uid):
	case uid == unmappedUID():
		return errno.Access.With(fmt.Sprintf("the peer's user is not known in this namespace, where it reads as %d", uid))
	case uid != os.Geteuid():
		return errno.Access.With(fmt.Sprintf("the peer belongs to another user, %d", uid))
	}
	c.pid, c.ownUser = int(cred.Pid), uid == os.Geteuid() && uid != unmappedUID()
	return nil
}

// unmappedUID returns the id that stands for all users that this user namespace
// has none for, or -1 if it has one for each.
var unmappedUID = sync.OnceValue(func() int {
	if mapping, _ := os.ReadFile("/proc/self/uid_map"); slices.Equal(strings.Fields(string(mapping)), []string{"0", "0", "4294967295"}) {
		return -1
	}
	text, _ := os.ReadFile("/proc/sys/kernel/overflowuid")
	if uid, err := strconv.Atoi(strings.TrimSpace(string(text))); err == nil {
		return uid
	}
	return 65534
})
