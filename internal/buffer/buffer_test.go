package buffer

import "testing"

func TestClasses(t *testing.T) {
	last := 0
	for want := range pools {
		index, size := class(last + 1)
		if index != want || size <= last {
			t.Fatalf("class(%d) = %d, %d; want index %d", last+1, index, size, want)
		}
		// Release finds the pool by capacity.
		if again, same := class(size); again != index || same != size {
			t.Fatalf("class(%d) = %d, %d; want %d, %d", size, again, same, index, size)
		}
		if slack := size - (last + 1); want > 0 && slack*5 > size {
			t.Errorf("%d of %d bytes can be slack", slack, size)
		}
		last = size
	}
	if last != 1<<maxShift {
		t.Errorf("the last class has %d bytes, want %d", last, 1<<maxShift)
	}
}

func TestGet(t *testing.T) {
	// Neighbors share a class, so that some buffers are reused at another length.
	for _, n := range []int{0, 1, 128, 129, 160, 130, 4096, 4097, 5120, 1 << maxShift, 1<<maxShift + 1} {
		want := n
		if n <= 1<<maxShift {
			_, want = class(n)
		}
		b := Get(n)
		if len(b.B) != n || cap(b.B) != want {
			t.Errorf("Get(%d) has length %d and capacity %d, want capacity %d", n, len(b.B), cap(b.B), want)
		}
		b.Release()
	}
}
