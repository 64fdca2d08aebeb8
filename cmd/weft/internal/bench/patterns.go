package bench

const window = 64

// equipMessages has l send messages of one size, and receive one of another for
// every so many of a pass.
func (l *link) equipMessages(txSize, rxSize, every int) {
	var spare, slots = 0, 1
	if l.Verify {
		spare, slots = period, l.window // no two receives in flight share a buffer
		l.model = fillPayload(make([]byte, rxSize+period))
	}
	l.expectPayloads(l.newPool(rxSize, 0, slots), every)
	l.out = l.newPool(txSize, spare, 1)
	for i := range l.out.slots {
		fillPayload(l.out.slot(i))
	}
	l.tx.Buf, l.rx.Buf = l.out.slot(0), l.in.slot(0)
}

func equipAlike(l *link, size int) {
	l.equipMessages(size, size, 1)
	l.place(&l.tx)
	l.place(&l.rx)
}

// pingPong keeps one message in flight. Each side does its chores, such as
// posting the next receive and reading the clock, while that message travels.
var pingPong = pattern{
	legs:        2,
	window:      1,
	equipClient: equipAlike,
	equipServer: equipAlike,
	drive: func(l *link, count int, laps *laps) {
		for i := 0; i < count && l.err == nil; i++ {
			l.send(1)
			l.expect(1)
			laps.mark(i)
			l.reap(0)
		}
	},
	follow: func(l *link, count int) {
		l.expect(1)
		l.start()
		for left := count; left > 0 && l.reap(0); left-- {
			l.send(1)
			l.expect(min(1, left-1))
		}
		l.reap(0)
	},
}

// stream sends a window at a time. The answer to one says that the receives for
// another are posted: the next but one, so that the path never drains, unless
// the messages are verified.
var stream = pattern{
	window: window,
	equipClient: func(l *link, size int) {
		l.equipMessages(size, 1, l.window)
		l.place(&l.tx)
	},
	equipServer: func(l *link, size int) {
		l.equipMessages(1, size, 1)
		l.place(&l.rx)
	},
	drive: func(l *link, count int, _ *laps) {
		for left := count; left > 0 && l.err == nil; left -= l.window {
			l.send(min(l.window, left))
			l.expect(1)
			l.reap(l.ahead())
		}
		l.reap(0)
	},
	follow: func(l *link, count int) {
		ahead := l.ahead() * l.window
		l.expect(min(l.window+ahead, count))
		l.start()
		for left := count; left > 0 && l.reap(max(min(ahead, left-l.window), 0)); left -= l.window {
			l.expect(min(l.window, left-l.window-ahead))
			l.send(1)
		}
		l.reap(0)
	},
}

// ahead returns how many windows a stream has in flight besides the one that it waits for.
func (l *link) ahead() int {
	if l.Verify {
		return 0
	}
	return 1
}

// exchange has both sides send a window at once. The other's messages are the answer.
func exchange(window int) *pattern {
	p := &pattern{window: window, equipClient: equipAlike, equipServer: equipAlike}
	if window == 1 {
		p.legs = 1
	}
	p.drive = func(l *link, count int, laps *laps) {
		for i := 0; i < count && l.err == nil; i += l.window {
			if l.swap(min(l.window, count-i)); laps != nil && p.legs > 0 {
				laps.mark(i)
			}
			l.reap(0)
		}
	}
	p.follow = func(l *link, count int) {
		l.start()
		p.drive(l, count, nil)
	}
	return p
}
