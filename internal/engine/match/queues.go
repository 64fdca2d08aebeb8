package match

// Queues are where the receives and the messages of one kind wait for each other.
type Queues struct {
	Posted  Receives
	Waiting Messages
}
