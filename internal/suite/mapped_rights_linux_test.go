package suite

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/weft-fabric/weft"
	"github.com/weft-fabric/weft/internal/testenv"
)

// mappedFile returns the file whose mapping starts with mem.
func mappedFile(t *testing.T, mem []byte) fileID {
	return mappedFiles(t)[uintptr(unsafe.Pointer(&mem[0]))]
}

// mappedAs returns the protection with which this process maps a file, such as "r--s", or nothing.
func mappedAs(t *testing.T, file fileID) (protection string) {
	device := fmt.Sprintf("%02x:%02x", unix.Major(file.Device), unix.Minor(file.Device))
	for line := range strings.Lines(string(must(os.ReadFile("/proc/self/maps"))(t))) {
		if fields := strings.Fields(line); fields[3] == device && fields[4] == strconv.FormatUint(file.Inode, 10) {
			protection += fields[1]
		}
	}
	return protection
}

// A mappedOffer is a region, and the file behind it.
type mappedOffer struct {
	Region weft.RemoteRegion
	File   fileID
}

func TestMappedRegionLeavesNothingOnEitherSide(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		a, b := k.connected(t)
		r := mappedRegion(t, b, 8, readWrite)
		file := mappedFile(t, r.Bytes())
		mappedWant(t, mappedTry(t, a, r.Remote(), 0), 0)
		wantEqual(t, "the peer maps it too", mappedAs(t, file) == "rw-srw-s", k.path == "shm")
		check(t, r.Close())
		eventually(t, "no mapping or descriptor is left", func() bool { return holdOn(t, file) == fileHold{} })

		r = mappedRegion(t, b, 8, readWrite)
		file = mappedFile(t, r.Bytes())
		mappedTouch(t, a, r.Remote())
		check(t, a.Close())
		wantEqual(t, "mappings once the peer has closed", mappedAs(t, file), "rw-s")
	})
}

func TestMappedRegionThatFailsLeavesNoDescriptor(t *testing.T) {
	d := must(weft.OpenDomain(kind{fabrics[0], weft.RDM}.info(t, setup{})))(t)
	before := openFiles()
	wantError(t, errorOf(d.AllocRegion(8, weft.Send)), weft.ErrInvalid)
	check(t, d.Close())
	wantError(t, errorOf(d.AllocRegion(8, readWrite)), weft.ErrBadState)
	wantEqual(t, "new descriptors", strings.Join(filesSince(before), ", "), "")
}

// A peer is passed a duplicate of the owner's descriptor, so it can do what that can.
func TestMappedRegionCannotBeResized(t *testing.T) {
	n := kind{fabrics[0], weft.RDM}.open(t, setup{})
	for _, rights := range []weft.Flags{readWrite, weft.RemoteRead} {
		file, found := mappedFile(t, mappedRegion(t, n, 8192, rights).Bytes()), 0
		for _, entry := range must(os.ReadDir("/proc/self/fd"))(t) {
			var stat unix.Stat_t
			if fd := must(strconv.Atoi(entry.Name()))(t); unix.Fstat(fd, &stat) == nil && (fileID{stat.Dev, stat.Ino}) == file {
				found++
				wantError(t, unix.Ftruncate(fd, 0), unix.EPERM)
				wantError(t, unix.Ftruncate(fd, 1<<20), unix.EPERM)
				wantError(t, errorOf(unix.FcntlInt(uintptr(fd), unix.F_ADD_SEALS, unix.F_SEAL_FUTURE_WRITE)), unix.EPERM)
				_, err := unix.Pwrite(fd, []byte{1}, 0)
				wantEqual(t, "it can be written", err == nil, rights == readWrite)
			}
		}
		wantEqual(t, "descriptors", found, 1)
	}
}

func TestMappedWithNoMoreThanTheRights(t *testing.T) {
	for _, user := range []string{"same", "other"} {
		t.Run(user, func(t *testing.T) {
			other := user == "other"
			testenv.Need(t, !other || os.Geteuid() == 0, "needs root to run a child as another user")
			eachOf(t, "shm", func(t *testing.T, k kind) { mappedCheckRights(t, k, other) })
		})
	}
}

func mappedCheckRights(t *testing.T, k kind, other bool) {
	c := spawn(t, func(parent *childPipe) {
		if other {
			check(t, faultDropPrivileges())
			check(t, os.Setenv("FI_WEFT_SHM_USERS", "0"))
		}
		for {
			n, offer := parent.link(k, setup{}), childHear[mappedOffer](parent)
			wantEqual(t, "the mapping before the key is used", mappedAs(t, offer.File), "")
			mappedTry(t, n, offer.Region, 0)
			childTell(parent, mappedTry(t, n, offer.Region, 0)[1] == nil)
			childTell(parent, mappedAs(t, offer.File))
			parent.await()
		}
	})
	try := func(what string, caps weft.Caps, open func(*node) *weft.Region, readable bool, want string) {
		t.Helper()
		n := c.link(k, setup{info: weft.Info{Caps: caps}, config: weft.Config{SHMUsers: []int{otherUser}}})
		r := open(n)
		childTell(c.childPipe, mappedOffer{r.Remote(), mappedFile(t, r.Bytes())})
		wantEqual(t, what+" can be read", childHear[bool](c.childPipe), readable)
		wantEqual(t, "the mapping of "+what, childHear[string](c.childPipe), want)
		c.proceed()
	}
	allocated := func(rights weft.Flags) func(*node) *weft.Region {
		return func(n *node) *weft.Region { return mappedRegion(t, n, 8, rights) }
	}
	const messages = weft.CapTagged | weft.CapDirectedRecv
	const access = messages | weft.CapRMA | weft.CapAtomic
	try("a region with all rights", 0, allocated(readWrite), true, "rw-s")
	try("a read-only region", 0, allocated(weft.RemoteRead), true, "r--s")
	try("a write-only region", 0, allocated(weft.RemoteWrite), false, "")
	try("a region with no rights", 0, allocated(0), false, "")
	try("a region behind an endpoint for messages", messages, allocated(readWrite), false, "")
	try("a region behind a write-only endpoint", access|weft.CapRemoteWrite, allocated(readWrite), false, "")
	buffer := func(n *node) *weft.Region { return n.register(t, allocate(t, 8).Bytes(), readWrite, nil) }
	if !other {
		try("a Buffer", 0, buffer, true, "r--s")
		return
	}
	try("a Buffer", 0, buffer, true, "")
	try("a region behind a read-only endpoint", access|weft.CapRemoteRead, allocated(readWrite), true, "")
	try("a part of an allocated region", 0, func(n *node) *weft.Region {
		return n.register(t, mappedRegion(t, n, 64, readWrite).Bytes()[:8], readWrite, nil)
	}, true, "")
}
