package bench

const window = 64

// equipMessages has l send messages of one size, and receive one of another for
// every so many of a pass.
func (l *link) equipMessages(txSize, rxSize, every int) {
	l.expectPayloads(rxSize, every)
	l.tx.Buf, l.rx.Buf = fillPayload(l.buffer(txSize)), l.inbox
}

// pingPong keeps one message in flight. Each side does its chores, such as
// posting the next receive and reading the clock, while that message travels.
var pingPong = pattern{
	legs:        2,
	window:      1,
	equipClient: func(l *link, size int) { l.equipMessages(size, size, 1) },
	equipServer: func(l *link, size int) { l.equipMessages(size, size, 1) },
	drive: func(l *link, count int, laps *laps) {
		for i := 0; i < count && l.err == nil; i++ {
			l.send(1)
			l.expect(1)
			laps.mark(i)
			l.reap()
		}
	},
	follow: func(l *link, count int) {
		l.expect(1)
		l.start()
		for left := count; left > 0 && l.reap(); left-- {
			l.send(1)
			l.expect(min(1, left-1))
		}
		l.reap()
	},
}

// stream sends a window at a time. The answer to one says that the receives for
// the next are posted.
var stream = pattern{
	window:      window,
	equipClient: func(l *link, size int) { l.equipMessages(size, 1, window) },
	equipServer: func(l *link, size int) { l.equipMessages(1, size, 1) },
	drive: func(l *link, count int, _ *laps) {
		for left := count; left > 0 && l.err == nil; left -= window {
			l.send(min(window, left))
			l.expect(1)
			l.reap()
		}
	},
	follow: func(l *link, count int) {
		l.expect(min(window, count))
		l.start()
		for left := count; left > 0 && l.reap(); left -= window {
			l.expect(min(window, left-window))
			l.send(1)
		}
		l.reap()
	},
}
