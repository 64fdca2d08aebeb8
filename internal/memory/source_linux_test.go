package memory_test

import (
	"bytes"
	"encoding/binary"
	"testing"

	"github.com/weft-fabric/weft/internal/memory"
	"github.com/weft-fabric/weft/internal/memory/model"
	"github.com/weft-fabric/weft/internal/testenv/expect"
)

func vectorOf(s *memory.Stager, buffers ...memory.Buffer) *memory.Vector {
	v := s.NewVector()
	for _, b := range buffers {
		v.Add(memory.Run{Device: b})
	}
	return v
}

func pull(v *memory.Vector, source []byte, n int) error {
	err := v.Pull(source, n)
	for over := err != nil; !over; {
		over, err = v.Pulled()
	}
	return err
}

// The model refuses a copy that leaves an allocation, so an error from Pulled is one that Pull has let through.
func FuzzSource(f *testing.F) {
	var (
		d model.Device
		s memory.Stager
	)
	src, dst := expect.Value(d.Alloc(64))(f), expect.Value(d.Alloc(64))(f)
	good := expect.Value(vectorOf(&s, src.Slice(40, 50), src.Slice(0, 6)).Export())(f)
	for cut := range len(good) - 8 {
		f.Add(good[8:][:cut])
		changed := bytes.Clone(good[8:])
		changed[cut] ^= 0xc1
		f.Add(changed)
	}
	f.Fuzz(func(t *testing.T, rest []byte) {
		v := vectorOf(&s, dst.Slice(8, 24))
		defer v.Release()
		if v.Pull(append(good[:8:8], rest...), 16) != nil { // as of this process, so that no handle is opened
			return
		}
		for over := false; !over; {
			var err error
			over, err = v.Pulled()
			expect.OK(t, err)
		}
	})
}

func TestPullPairsPiecesAndOpensAnAllocationOnce(t *testing.T) {
	var (
		theirs, ours model.Device
		s            memory.Stager
	)
	defer s.Close()
	dst := expect.Value(ours.Alloc(10))(t)
	var first uintptr
	for round, text := range []string{"0123456789", "abcdefghij"} {
		src := expect.Value(theirs.Alloc(10))(t)
		if copy(theirs.Bytes(src.Addr(), 10), text); round == 0 {
			first = src.Addr()
		} else if src.Addr() != first {
			t.Fatal("the address was not reused")
		}
		source := expect.Value(vectorOf(&s, src.Slice(7, 10), src.Slice(0, 7)).Export())(t)
		binary.LittleEndian.PutUint64(source, 1) // as if of another process
		for range 3 {
			v := vectorOf(&s, dst.Slice(5, 10), dst.Slice(0, 5))
			expect.OK(t, pull(v, source, 10))
			v.Release()
		}
		if got, want := string(ours.Bytes(dst.Addr(), 10)), text[2:]+text[:2]; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
		if open := ours.Count(model.Open) - ours.Count(model.Close); open > 1 || ours.Count(model.Open) == 3*(round+1) {
			t.Errorf("%d are open, after %d calls", open, ours.Count(model.Open))
		}
		theirs.Free(src.Addr())
	}
}
