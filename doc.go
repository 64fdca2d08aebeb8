// Package weft gives processes tagged messages, remote memory access and atomics
// over shared memory, TCP, UDP and, with an import of package verbs, RDMA. It is the
// model of libfabric (OpenFabrics Interfaces) in plain Go, and its tcp provider talks
// to C libfabric's.
//
// # Two heights
//
// Most programs [Open] an [Endpoint] and call its blocking methods, from as many
// goroutines as they like:
//
//	ep, err := weft.Open("tcp://:7000")
//	peer, err := ep.Peer("tcp://node2:7000")
//	err = ep.Send(ctx, peer, tag, buf)
//	msg, err := ep.Recv(ctx, weft.AnyPeer, tag, buf)
//
// Below that is libfabric's model in full. [GetInfo] says what this host offers.
// A [Domain] makes endpoints, an [AddressVector] and a [CompletionQueue].
// [Endpoint.PostSend] and [Endpoint.PostRecv] start operations, whose outcomes
// are reaped from the queue in batches. A [PassiveEndpoint] and an [EventQueue]
// manage connections. One endpoint can be used at both heights at once.
//
// # Promises
//
// Every operation that is accepted ends exactly once. Its buffers are Weft's
// until then, and the caller's from then on, also if it was canceled.
//
// A message that was reported sent arrives, even if its sender exits without Close,
// and at the endpoint that listens at the address. Only an injected one needs Close, and
// one to a C libfabric peer whose own messages have filled the budget.
//
// Messages from one endpoint to another match receives in the order sent.
// Those that find none wait within a budget; past it senders are slowed, and
// nothing is dropped.
//
// A peer that dies or falls silent fails its own operations and no others.
//
// Transfers progress with nobody polling, and an idle endpoint uses no CPU.
//
// All methods may be called from several goroutines at once.
//
// # Zero values
//
// The zero values of [Config], [Info], [Op] and the other structs with exported fields
// mean the defaults. A type with a Close or Free method has to come from its constructor.
//
// # Compatibility
//
// A program that follows this documentation keeps working with later releases, and
// stored addresses, remote regions and key files keep their meaning. Releases may add
// fields, so write struct literals with keys, and may add providers, flags, events and
// error classes. The words of errors, logs and [PeerStats.Stall] may change. Peers
// upgrade together: one with another version of the protocol is refused.
package weft
