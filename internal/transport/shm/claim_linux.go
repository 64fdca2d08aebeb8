//go:build !portable

package shm

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/weft-fabric/weft/internal/errno"
)

// A claim is the lock that makes a socket file ours. The kernel drops it when
// its holder dies, so a socket file without one is stale.
type claim struct {
	stem string
	lock *os.File
}

func claimName(stem string) (*claim, error) {
	// An owner on its way out may remove the file between our open and lock.
	for range 100 {
		lock, err := os.OpenFile(stem+".lock", os.O_RDWR|os.O_CREATE|unix.O_NOFOLLOW, 0o600)
		if err != nil {
			return nil, err
		}
		if err := unix.Flock(int(lock.Fd()), unix.LOCK_EX|unix.LOCK_NB); err != nil {
			_ = lock.Close()
			if errors.Is(err, unix.EWOULDBLOCK) {
				break
			}
			return nil, os.NewSyscallError("flock", err)
		}
		held, _ := lock.Stat()
		if named, err := os.Stat(lock.Name()); err == nil && os.SameFile(held, named) {
			_ = os.Remove(stem + ".sock")
			return &claim{stem, lock}, nil
		}
		_ = lock.Close()
	}
	return nil, errno.AddrInUse.With("a live endpoint holds " + stem + ".lock")
}

func (c *claim) release() {
	_ = os.Remove(c.stem + ".sock")
	_ = os.Remove(c.lock.Name())
	_ = c.lock.Close()
}

// swept holds the directories that this process has cleared.
var swept sync.Map

// sweep removes, once, the files that dead processes have left in dir under random
// names, since nobody will come to take those over.
func sweep(dir string) {
	if _, done := swept.LoadOrStore(dir, true); done {
		return
	}
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		// A socket is made only under its lock, so this races with no new owner.
		if name, ok := strings.CutSuffix(entry.Name(), ".sock"); ok && isRandom(name) {
			if c, err := claimName(filepath.Join(dir, name)); err == nil {
				c.release()
			}
		}
	}
}
