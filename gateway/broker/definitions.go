package broker

import "errors"

// ErrNoTopology is the error for a definitions file without any of the lists of a topology. It may still hold Accounts.
var ErrNoTopology = errors.New("it has no vhosts, exchanges, queues, bindings or policies, so it is not RabbitMQ's definitions")

// Definitions are the topology of one vhost.
type Definitions struct {
	// Vhost has an empty name if the definitions apply to whichever vhost they are imported into.
	Vhost     Vhost
	Exchanges []Exchange
	Queues    []Queue
	Bindings  []Binding
	Policies  []Policy
	// Limits are the vhost's. An import replaces them all, unless they are nil.
	Limits UsageLimits
	// Parameters are the vhost's runtime parameters, apart from the two kinds above: operator policies and limits.
	Parameters []Parameter
	// ParametersUnknown says why an export could not read the Parameters. It is empty if they are known.
	ParametersUnknown string
	// Description and Tags are the vhost's. If one is nil, an import leaves that setting unchanged.
	Description *string
	Tags        []string
	// VhostMustExist is true if a file puts things in this vhost but does not list the vhost itself.
	VhostMustExist bool
	// Remarks describe the file's entries for this vhost that were ignored or left out.
	Remarks []Remark
}
