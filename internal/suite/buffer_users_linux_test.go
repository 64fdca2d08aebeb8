package suite

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/weft-fabric/weft"
	"github.com/weft-fabric/weft/internal/testenv"
)

// A fileID names a file in every process.
type fileID struct{ Device, Inode uint64 }

// mappedFiles returns what this process has mapped, by the address at which each mapping starts.
func mappedFiles(t *testing.T) map[uintptr]fileID {
	files := map[uintptr]fileID{}
	for line := range strings.Lines(string(must(os.ReadFile("/proc/self/maps"))(t))) {
		var (
			start, end    uintptr
			rights        string
			major, minor  uint32
			offset, inode uint64
		)
		must(fmt.Sscanf(line, "%x-%x %s %x %x:%x %d", &start, &end, &rights, &offset, &major, &minor, &inode))(t)
		files[start] = fileID{unix.Mkdev(major, minor), inode}
	}
	return files
}

// A fileHold says how a process can get at a file.
type fileHold struct{ Mapped, Open bool }

func holdOn(t *testing.T, file fileID) (hold fileHold) {
	for _, mapped := range mappedFiles(t) {
		hold.Mapped = hold.Mapped || mapped == file
	}
	hold.Open = slices.ContainsFunc(must(os.ReadDir("/proc/self/fd"))(t), func(entry os.DirEntry) bool {
		var stat unix.Stat_t
		return unix.Fstat(must(strconv.Atoi(entry.Name()))(t), &stat) == nil && fileID{stat.Dev, stat.Ino} == file
	})
	return hold
}

// eachTransferOutOfBuffer moves part of a Buffer to a child in each way, and has judge look at the child's hold on the buffer.
func eachTransferOutOfBuffer(t *testing.T, asOtherUser bool, judge func(*testing.T, fileHold)) {
	faultAtOnce(t, faultKindsWith(t, kind.overMemory), func(t *testing.T, k kind) {
		for _, way := range []string{"send", "write", "read"} {
			t.Run(way, func(t *testing.T) {
				want := faultPattern(1, large)
				c := spawn(t, func(parent *childPipe) {
					if asOtherUser {
						check(t, faultDropPrivileges())
						check(t, os.Setenv("FI_WEFT_SHM_USERS", "0"))
					}
					n, got := parent.link(k, setup{}), make([]byte, large)
					switch way {
					case "send":
						got = n.expect(t, 0, want).Buf
					case "write":
						childTell(parent, n.expose(t, got))
					case "read":
						check(t, n.Read(bounded(t), n.peer, childHear[weft.RemoteRegion](parent), 0, got))
					}
					file := childHear[fileID](parent)
					n.wantMemory(t, got, want)
					childTell(parent, holdOn(t, file))
				})
				whole := allocate(t, 3*large).Bytes()
				file, part := mappedFiles(t)[uintptr(unsafe.Pointer(&whole[0]))], whole[large:][:large]
				wantEqual(t, "the owner's hold", holdOn(t, file), fileHold{Mapped: true, Open: true})
				copy(part, want)
				n := c.link(k, setup{config: weft.Config{SHMUsers: []int{otherUser}}})
				wantEqual(t, "path", must(n.Path(n.peer))(t).Provider, "shm")
				switch way {
				case "send":
					check(t, n.Send(bounded(t), n.peer, 0, part))
				case "write":
					check(t, n.Write(bounded(t), n.peer, childHear[weft.RemoteRegion](c.childPipe), 0, part))
				case "read":
					childTell(c.childPipe, n.expose(t, part))
				}
				childTell(c.childPipe, file)
				judge(t, childHear[fileHold](c.childPipe))
			})
		}
	})
}

func TestAnotherUserGetsTheTransferButNotTheBuffer(t *testing.T) {
	testenv.Need(t, os.Geteuid() == 0, "needs root to run a child as another user")
	eachTransferOutOfBuffer(t, true, func(t *testing.T, hold fileHold) { wantEqual(t, "mapped and open", hold, fileHold{}) })
}

func TestSameUserMapsTheBuffer(t *testing.T) {
	eachTransferOutOfBuffer(t, false, func(t *testing.T, hold fileHold) { wantEqual(t, "mapped", hold.Mapped, true) })
}
