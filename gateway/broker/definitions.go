package broker

// Definitions are the topology of one vhost.
type Definitions struct {
	// Vhost has no name in definitions that are for whichever vhost they are given to.
	Vhost     Vhost
	Exchanges []Exchange
	Queues    []Queue
	Bindings  []Binding
	Policies  []Policy
}
