package check

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/weft-fabric/weft"
	"github.com/weft-fabric/weft/cmd/weft/internal/buffers"
)

func TestNamesAreTheirOwnPatterns(t *testing.T) {
	all := slices.Concat(Matrix(), DeviceMatrix())
	if len(byName()) != len(all) {
		t.Errorf("%d names for %d cases", len(byName()), len(all))
	}
	for _, c := range all {
		if name := c.Name("tcp"); regexp.QuoteMeta(name) != name || strings.Count(name, "/") != 5 {
			t.Fatalf("%q does not match only itself", name)
		}
	}
}

func TestEveryModeMeetsEverySizeAndStyle(t *testing.T) {
	met := map[Case]bool{}
	for _, c := range Matrix() {
		met[Case{Endpoint: c.Endpoint, Operation: c.Operation, Size: c.Size, Progress: c.Progress}] = true
		met[Case{Endpoint: c.Endpoint, Operation: c.Operation, Completion: c.Completion, Progress: c.Progress}] = true
	}
	for _, c := range Matrix() {
		if c.Completion == blocking || c.Size >= largest-1 ||
			strings.HasPrefix(c.Operation, "atomic") || strings.HasPrefix(c.Operation, "refuse") || takesTurns(c) {
			continue
		}
		for _, mode := range c.Completion.modes() {
			if !met[Case{Endpoint: c.Endpoint, Operation: c.Operation, Size: c.Size, Progress: mode}] ||
				!met[Case{Endpoint: c.Endpoint, Operation: c.Operation, Completion: c.Completion, Progress: mode}] {
				t.Fatalf("%s has no sibling in mode %s", c.Name(""), mode)
			}
		}
	}
}

// takesTurns reports whether c is of a row that has one style for each size.
func takesTurns(c *Case) bool {
	return strings.HasPrefix(c.Operation, "transfer") || strings.HasSuffix(c.Operation, "-mapped") || strings.HasSuffix(c.Operation, "-again")
}

func TestRowsThatTakeTurnsAreBothPostedAndBlocking(t *testing.T) {
	blocks, posts := map[string]bool{}, map[string]bool{}
	for _, c := range Matrix() {
		blocks[c.Operation] = blocks[c.Operation] || c.Completion == blocking
		posts[c.Operation] = posts[c.Operation] || c.Completion != blocking
	}
	for _, c := range Matrix() {
		name := c.Operation
		if takesTurns(c) && !strings.HasPrefix(name, "atomic") && !strings.Contains(name, "fence") && (!blocks[name] || !posts[name]) {
			t.Fatalf("%s: blocking %t, posted %t", name, blocks[name], posts[name])
		}
	}
}

func TestABadBlockMustBeNamedByItsIndex(t *testing.T) {
	want := &weft.BlockError{Index: 3, Err: weft.ErrRange}
	if err := compareErrors(&weft.Error{Code: weft.ErrRange, Err: want}, want); err != nil {
		t.Error(err)
	}
	for _, got := range []error{
		nil, weft.ErrRange, &weft.BlockError{Index: 2, Err: weft.ErrRange}, &weft.BlockError{Index: 3, Err: weft.ErrNoKey},
		&weft.Error{Code: weft.ErrRange, Err: want, Committed: true},
	} {
		if compareErrors(got, want) == nil {
			t.Errorf("%v passed", got)
		}
	}
}

func TestWhatIsNotOfferedIsSkipped(t *testing.T) {
	offer := weft.Info{Caps: weft.CapMsg, Endpoint: weft.EndpointAttr{MaxMsgSize: 64}}
	client := &Client{offers: map[weft.EndpointType]weft.Info{weft.RDM: offer}}
	for prefix, want := range map[string]string{
		"/msg/send/1/queue":   "no FI_EP_MSG",
		"/rdm/tagged/1/queue": "no FI_TAGGED",
		"/rdm/send/65/queue":  "no more than 64 bytes at a time",
		"/rdm/send/1/counter": "no counters",
	} {
		if got := client.Run(t.Context(), find(t, prefix)); got != (Result{Skipped, want}) {
			t.Errorf("%s: got %+v", prefix, got)
		}
	}
}

func TestVerifyNoticesEveryByte(t *testing.T) {
	l, data := newLayout(1, 100, 4, 1), payload(1, 90)
	b := buffer{l, buffers.Buffer{Host: make([]byte, l.span())}}
	if b.fill(data); b.verify(data) != nil {
		t.Fatal(b.verify(data))
	}
	for i := range b.Host {
		if b.Host[i]++; b.verify(data) == nil {
			t.Errorf("a change at %d went unnoticed", i)
		}
		b.Host[i]--
	}
}

// find returns the first case whose name starts with prefix.
func find(t *testing.T, prefix string) *Case {
	t.Helper()
	for _, c := range Matrix() {
		if strings.HasPrefix(c.Name(""), prefix) {
			return c
		}
	}
	t.Fatalf("no case %s", prefix)
	return nil
}
