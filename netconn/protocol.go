package netconn

// A stream is a MSG endpoint's tagged messages. The reader has a few
// multi-receive buffers, its segments, and the writer sends only what they
// have room for, never across the end of one. So no message waits for the reading
// application: whatever Write has taken can be flushed by Close, and a deadline
// ends only waits, never a transfer that would leave its bytes in doubt.

// greeting is the data of a request and of its accept. It names all that this
// file lays down.
const greeting = "netconn/1"

// A tag is a kind of message and a number. Only data has a payload.
const (
	tagData     uint64 = iota << 62 // the offset of the payload in the stream
	tagEnd                          // the length of the stream
	tagSegment                      // the size of a segment that has been posted
	tagMessages                     // how many more data messages may be sent

	numberMask = 1<<62 - 1
)

// What a writer may send before it has heard from the reader.
const (
	segments     = 4
	firstSegment = 16 << 10
	// maxMessages bounds the completions that wait for the reader, which for short
	// writes take more memory than the bytes.
	maxMessages = 4096
)
