package check

import (
	"slices"

	"github.com/weft-fabric/weft"
)

const lastRound = 2

// turnStyles are for sparse rows. Every third is blocking, so two sizes on two types of endpoint meet it.
var turnStyles = []style{queue, counter, blocking, selective, deliveryComplete, blocking}

// inRounds returns a script that follows first twice and then last, on the same memory and regions.
// The first access with a key goes through the target, and only later ones can go around it.
func inRounds(first, last script) script {
	repeat := func(parts ...func(*side)) func(*side) {
		return func(s *side) {
			for used := s.used; s.round <= lastRound && s.err == nil; s.round++ {
				s.used = used
				parts[s.round/lastRound](s)
				s.await()
			}
		}
	}
	return script{first.needs | last.needs, repeat(first.initiate, last.initiate), repeat(first.serve, last.serve)}
}

// mappedOperations are the accesses that take another way once their region is known.
func mappedOperations() (operations []operation) {
	add := func(name string, s script, styles []style, sizes ...int) {
		operations = append(operations, operation{name, sizes, styles, true, inRounds(s, s)})
	}
	write, read := writing.with, reading.with
	sizes := []int{0, 1, 8, 65, 4 << 10, 8<<10 + 1, 64<<10 + 1}
	all := slices.Concat(sizes, []int{1<<20 + 1})
	fence := write(mapped | fenced)
	fence.needs |= weft.CapFence
	add("write-mapped", write(mapped), allStyles, all...)
	add("write-data-mapped", write(mapped|withData), allStyles, sizes...)
	add("write-fence-mapped", fence, postedStyles, sizes...)
	add("write-segments-mapped", write(mapped|scattered), allStyles, sizes...)
	add("write-only-mapped", write(owned), turnStyles, 8, 64<<10+1)
	add("read-mapped", read(mapped), allStyles, all...)
	add("read-segments-mapped", read(mapped|scattered), allStyles, sizes...)
	add("read-again", read(0), allStyles, all...)

	for _, u := range updates() {
		// The arithmetic is the target's own, so the rarer operations take turns at the types, as the sizes do.
		turn := u.op == weft.AtomicRead || u.op == weft.AtomicCSwap || (int(u.op)+slices.Index(elements, u.element))%4 == 0
		if n := u.typ.Size(); turn && u.fetch && u.has(u.op) || u.op == weft.AtomicSum {
			u.traits = mapped
			add(u.name+"-mapped", u.script(), allStyles, []int{n, 3 * n, n, 3 * n, atomicLimit}[len(operations)%5])
		}
	}

	for _, a := range refusals() {
		a.traits = owned
		first := a.script()
		if a.fault.name == closedRegion.name {
			a.traits |= aligned
			first = write(mapped | aligned) // so that there is a mapping to outlive the region
		}
		operations = append(operations, operation{a.title() + "-mapped", []int{8, a.long}, turnStyles, true, inRounds(first, a.script())})
	}
	return operations
}
