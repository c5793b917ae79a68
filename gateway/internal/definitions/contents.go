package definitions

import (
	"encoding/json"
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

// ParseContents reads a whole file. A mistake in an entry is a *broker.MalformedEntry.
func ParseContents(text []byte) (*Contents, error) {
	vhosts, topologyErr := Parse(text)
	if topologyErr != nil && !errors.Is(topologyErr, broker.ErrNoTopology) {
		return nil, topologyErr
	}
	accounts, err := ParseAccounts(text)
	if err != nil {
		return nil, err
	}
	if topologyErr != nil && len(accounts.Users)+len(accounts.Permissions)+len(accounts.TopicPermissions) == 0 {
		return nil, topologyErr
	}
	if topologyErr == nil && len(vhosts) == 0 {
		vhosts = []*broker.Definitions{{}} // It is the file of one empty vhost.
	}
	c := &Contents{Vhosts: vhosts, Accounts: accounts, Passwords: map[string]string{}}
	c.Globals, err = ParseGlobalParameters(text)
	if err != nil {
		return nil, err
	}
	return c, c.readSections(text)
}

// readSections tells an empty section from one that is absent.
func (c *Contents) readSections(text []byte) error {
	var file struct {
		Users      []UserEntry     `json:"users"`
		Parameters json.RawMessage `json:"parameters"`
		Globals    json.RawMessage `json:"global_parameters"`
		Rabbit     json.RawMessage `json:"rabbit_version"`
		RabbitMQ   json.RawMessage `json:"rabbitmq_version"`
		LavinMQ    json.RawMessage `json:"lavinmq_version"`
	}
	if err := json.Unmarshal(text, &file); err != nil {
		return describeJSONError(text, err)
	}
	if file.Users != nil && c.Accounts.Users == nil {
		c.Accounts.Users = []broker.User{}
	}
	for _, u := range file.Users {
		if u.Password != "" {
			c.Passwords[u.Name] = u.Password
		}
	}
	if file.Globals != nil && c.Globals == nil {
		c.Globals = []broker.Parameter{}
	}
	byBroker := file.Rabbit != nil || file.RabbitMQ != nil || file.LavinMQ != nil
	hasParameters := func(d *broker.Definitions) bool { return len(d.Parameters) > 0 }
	c.ListsParameters = byBroker && file.Parameters != nil || slices.ContainsFunc(c.Vhosts, hasParameters)
	return nil
}
