package events

import (
	"slices"
	"testing"

	"github.com/weft-fabric/weft/internal/errno"
	"github.com/weft-fabric/weft/internal/testenv/expect"
	"github.com/weft-fabric/weft/internal/waitobj"
)

type member struct{ pokes int }

func (m *member) Poke() { m.pokes++ }

func TestDeclinedEventStaysFirst(t *testing.T) {
	var q Queue[int]
	q.Init()
	for e := range 4 {
		q.Add(e)
	}
	if n := q.Poll(4, func(e int) bool { return e < 2 }); n != 2 {
		t.Errorf("took %d, want 2", n)
	}
	var rest []int
	q.Poll(4, func(e int) bool { rest = append(rest, e); return true })
	if !slices.Equal(rest, []int{2, 3}) {
		t.Errorf("then came %v", rest)
	}
}

func TestEmptyPollsPokeMembersInTurn(t *testing.T) {
	var q Queue[int]
	q.Init()
	members := make([]member, 3*pokeLimit)
	for i := range members {
		expect.OK(t, q.Join(&members[i]))
	}
	q.Add(1) // so the first poll pokes nobody
	for range 4 {
		q.Poll(1, func(int) bool { return true })
	}
	if slices.ContainsFunc(members, func(m member) bool { return m.pokes != 1 }) {
		t.Errorf("pokes: %v, want one each", members)
	}
}

func TestMemberKeepsTheQueueOpen(t *testing.T) {
	var q Queue[int]
	m := new(member)
	expect.Error(t, q.Join(m), errno.Invalid)
	q.Init()
	expect.OK(t, q.Join(m))
	expect.Error(t, q.Close(), errno.Busy)
	q.Leave(m)
	expect.OK(t, q.Close())
	for _, err := range []error{q.Join(m), q.Post(1), q.Close()} {
		expect.Error(t, err, waitobj.ErrClosed)
	}
}
