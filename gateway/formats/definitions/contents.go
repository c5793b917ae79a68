package definitions

import (
	"errors"
	"slices"

	"stompsh/gateway/broker"
)

// Contents are all that a definitions file holds.
type Contents struct {
	// Vhosts are empty only if the file has nothing but accounts.
	Vhosts []*broker.Definitions
	// In Accounts, a list is nil if the file has no such section.
	Accounts broker.Accounts
	// Passwords are those that the file gives in the clear, by user.
	Passwords map[string]string
	// Globals are nil if the file has no such section.
	Globals []broker.Parameter
	// ListsParameters is true if the file can be taken to have all of its vhosts' shovels, upstreams and
	// other parameters: it has one, or a broker wrote it. Format writes the same section without them.
	ListsParameters bool
}

// ParseContents reads a whole file. If entries have mistakes, the error is a *MalformedFile.
func ParseContents(text []byte) (*Contents, error) {
	var found mistakes
	vhosts, topologyErr := parseTopology(text, &found)
	if topologyErr != nil && !errors.Is(topologyErr, broker.ErrNoTopology) {
		return nil, topologyErr
	}
	if topologyErr == nil && len(vhosts) == 0 {
		vhosts = []*broker.Definitions{{}} // It is the file of one empty vhost.
	}
	file, err := readFile(text, &found)
	if err != nil {
		return nil, err
	}
	c := &Contents{Vhosts: vhosts}
	c.Accounts, c.Passwords = readAccounts(file)
	accounts := len(c.Accounts.Users) + len(c.Accounts.Permissions) + len(c.Accounts.TopicPermissions)
	if topologyErr != nil && accounts == 0 && len(found) == 0 {
		return nil, topologyErr
	}
	c.Globals = readGlobals(file)
	byBroker := slices.ContainsFunc([]string{"rabbit_version", "rabbitmq_version", "lavinmq_version"}, file.has)
	hasParameters := func(d *broker.Definitions) bool { return len(d.Parameters) > 0 }
	c.ListsParameters = byBroker && file.has("parameters") || slices.ContainsFunc(c.Vhosts, hasParameters)
	if len(found) > 0 {
		return nil, &MalformedFile{Mistakes: found, Rest: c}
	}
	return c, nil
}
