package av

import (
	"errors"
	"strconv"
	"testing"

	"pgregory.net/rapid"

	"github.com/weft-fabric/weft/internal/errno"
	"github.com/weft-fabric/weft/internal/testenv/property"
	"github.com/weft-fabric/weft/internal/wire"
)

func TestVectorAgainstMap(t *testing.T) {
	const distinct = 100 // enough for three rehashes
	property.Check(t, func(t *rapid.T) {
		v, addrs, names, inserts := New(), map[string]Addr{}, map[Addr]string{}, map[Addr]int{}
		insert := func(name string) {
			want := max(addrs[name], 1)
			for inserts[want] > 0 && names[want] != name {
				want++
			}
			if got, err := v.Insert(name, wire.Ticket{}); got != want || err != nil {
				t.Fatalf("Insert(%q) = %d, %v; want %d", name, got, err, want)
			}
			addrs[name], names[want] = want, name
			inserts[want]++
		}
		remove := func(addr Addr) {
			err := v.Remove(addr)
			if inserts[addr] == 0 {
				if !errors.Is(err, errno.NoEntry) {
					t.Fatalf("Remove(%d) of a free handle: %v", addr, err)
				}
				return
			}
			if err != nil {
				t.Fatalf("Remove(%d): %v", addr, err)
			}
			if inserts[addr]--; inserts[addr] == 0 {
				delete(addrs, names[addr])
				delete(names, addr)
			}
		}
		numbers := rapid.SliceOfN(rapid.IntRange(0, distinct-1), 8, 30)
		t.Repeat(map[string]func(*rapid.T){
			"insert": func(t *rapid.T) {
				for _, n := range numbers.Draw(t, "names") {
					insert(strconv.Itoa(n))
				}
			},
			"remove": func(t *rapid.T) {
				for _, n := range numbers.Draw(t, "handles") {
					remove(Addr(n))
				}
			},
			"": func(t *rapid.T) {
				for n := range distinct + 2 {
					if got, want := v.Find(strconv.Itoa(n)), addrs[strconv.Itoa(n)]; got != want {
						t.Fatalf("name %d has handle %d, want %d", n, got, want)
					}
					want, ok := names[Addr(n)]
					if got, err := v.Lookup(Addr(n)); got != want || (err == nil) != ok {
						t.Fatalf("Lookup(%d) = %q, %v; want %q", n, got, err, want)
					}
				}
			},
		})
	})
}

func TestVectorClose(t *testing.T) {
	v := New()
	if err := errors.Join(v.Bind(), v.Close()); !errors.Is(err, errno.Busy) {
		t.Fatalf("Close while bound: %v", err)
	}
	v.Unbind(new(Subscription))
	if err := v.Close(); err != nil {
		t.Fatal(err)
	}
	_, insert := v.Insert("a", wire.Ticket{})
	_, lookup := v.Lookup(1)
	for call, err := range map[string]error{"Insert": insert, "Lookup": lookup, "Remove": v.Remove(1), "bind": v.Bind(), "Close": v.Close()} {
		if !errors.Is(err, errno.BadState) {
			t.Errorf("%s after Close: %v", call, err)
		}
	}
}
