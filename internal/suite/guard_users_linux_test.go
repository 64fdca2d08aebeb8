package suite

import (
	"errors"
	"os"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/weft-fabric/weft"
	"github.com/weft-fabric/weft/internal/testenv"
)

const otherUser = 54321 // the one that faultDropPrivileges becomes

// A visit is what a child is to try.
type visit struct {
	Addr  weft.Address
	Dir   string
	Users string // its FI_WEFT_SHM_USERS
}

// visitor makes each visit that it hears of, and tells of the outcome.
func visitor(parent *childPipe, k kind) {
	for t := parent.t; ; {
		v := childHear[visit](parent)
		check(t, os.Setenv("FI_WEFT_SHM_USERS", v.Users))
		n := k.open(t, faultPlace{Dir: v.Dir}.setup())
		err := n.Connect(v.Addr, nil)
		if err == nil {
			err = must(n.eq.Wait(bounded(t)))(t).Err
		}
		if err == nil {
			err = n.Send(bounded(t), n.peer, 0, payload(1, large))
		}
		childTell(parent, faultOutcomeOf(t, errors.Join(err, n.Close())))
	}
}

// host has c make a visit to a listener that admits users. If that is to succeed, it returns the path.
func (c *child) host(k kind, v visit, users []int, succeeds bool) (path weft.Path, outcome faultOutcome, log *record) {
	t := c.t
	t.Helper()
	log = new(record)
	server := faultListen(t, k, setup{config: weft.Config{SHMDir: v.Dir, SHMUsers: users, Logger: log.logger()}})
	v.Addr = server.addr
	if childTell(c.childPipe, v); succeeds {
		n := server.accept()
		awaitEvent(t, n.eq, weft.EventConnected)
		path = must(n.Path(n.peer))(t)
		n.expect(t, 0, payload(1, large))
	}
	outcome = childHear[faultOutcome](c.childPipe)
	wantEqual(t, "success, given "+outcome.Text, outcome.ok(), succeeds)
	return path, outcome, log
}

func TestSharedMemoryAdmitsAnotherUserOnlyIfEachListsTheOther(t *testing.T) {
	testenv.Need(t, os.Geteuid() == 0, "needs root to run a child as another user")
	faultAtOnce(t, faultKindsWith(t, kind.overMemory, weft.MSG), func(t *testing.T, k kind) {
		c := spawn(t, func(parent *childPipe) {
			check(t, faultDropPrivileges())
			visitor(parent, k)
		})
		shared := faultSocketDir(t)
		check(t, os.Chmod(shared, 0o777))
		for _, dir := range []string{"", shared} {
			for _, test := range []struct {
				dialer   string
				listener []int
			}{{"", nil}, {"7", []int{otherUser}}, {"0", nil}, {"0", []int{7}}} {
				path, outcome, log := c.host(k, visit{Dir: dir, Users: test.dialer}, test.listener, k.ip)
				switch {
				case k.ip:
					wantEqual(t, "the path of auto", path.Provider, "tcp")
				case test.dialer != "0":
					wantEqual(t, outcome.Text, outcome.Code, weft.ErrAccess)
				case dir == "" || test.listener != nil: // or else the socket's mode has kept it out
					log.awaitLine(t, "WARN", "another user, "+strconv.Itoa(otherUser))
				}
			}
			path, _, _ := c.host(k, visit{Dir: dir, Users: "7, 0"}, []int{otherUser}, true)
			wantEqual(t, "path", path.Provider, "shm")
		}
	})
}

// In a user namespace that maps nobody, all users read as the same one.
func TestOverflowUserIsNeverTheSameUser(t *testing.T) {
	faultAtOnce(t, faultKindsWith(t, func(k kind) bool { return k.name == "shm" }, weft.MSG), func(t *testing.T, k kind) {
		testenv.Need(t, os.Geteuid() == 0 || os.Getenv(childVar) != "", "needs root to make a user namespace")
		attr := childAttr()
		attr.Cloneflags = syscall.CLONE_NEWUSER
		c := spawnWith(t, attr, func(parent *childPipe) {
			childTell(parent, os.Geteuid())
			visitor(parent, k)
		})
		overflow := strconv.Itoa(childHear[int](c.childPipe))
		_, outcome, _ := c.host(k, visit{}, nil, false)
		wantEqual(t, outcome.Text, outcome.Code == weft.ErrAccess && strings.Contains(outcome.Text, "reads as "+overflow), true)
		c.host(k, visit{Users: overflow}, nil, true)
	})
}
