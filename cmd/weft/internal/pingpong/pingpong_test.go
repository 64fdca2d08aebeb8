package pingpong

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestRows(t *testing.T) {
	for want, r := range map[string]row{
		"4       1       =1       8           0.01s      0.00    3906.00       0.00\n": {4, 1, 1, 7812 * time.Microsecond},
		"1.5k    2k      +1       5.8m        1.00s      6.14     250.00       0.00\n": {1536, 2000, 1999, time.Second},
		"1m      1m      -2k      1953g      10.00s 209715.20       5.00       0.20\n": {1 << 20, 1e6, 1002e3, 10 * time.Second},
	} {
		if got := r.String(); got != want {
			t.Errorf("got  %q\nwant %q", got, want)
		}
	}
}

func TestVerifyNamesTheOffset(t *testing.T) {
	p := newPayload(100, true)
	for _, size := range []int{0, 3, 100} {
		copy(p.room, p.next(size))
		if err := p.verify(size); err != nil {
			t.Fatal(err)
		}
	}
	copy(p.room, p.next(100))
	p.room[77]++
	if err := p.verify(100); err == nil || !strings.Contains(err.Error(), "offset 77") {
		t.Errorf("verify = %v", err)
	}
}

func TestWatchdogEndsOnlyAStall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		failures := make(chan error, 1)
		feed := startWatchdog(t.Context(), 8, func(err error) { failures <- err })
		for range 10 {
			feed()
			time.Sleep(7 * time.Second)
		}
		if len(failures) > 0 {
			t.Fatal(<-failures)
		}
		if time.Sleep(time.Minute); len(failures) == 0 {
			t.Error("a stall went unnoticed")
		}
	})
}
