package engine

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"stompsh/gateway/broker"
	"stompsh/gateway/formats/convert"
)

// right is one of the three things that a permission allows.
type right string

const (
	configure right = "configure"
	write     right = "write"
	read      right = "read"
)

// rules hold a compiled pattern for each right.
type rules map[right]func(name string) bool

func compileRules(patterns map[right]string) (rules, error) {
	compiled := rules{}
	for r, pattern := range patterns {
		matches, err := compilePattern(cmp.Or(pattern, "^$"))
		if err != nil {
			return nil, broker.Refuse(broker.PreconditionFailed,
				"the %s pattern is not a regular expression: %v", r, err)
		}
		compiled[r] = matches
	}
	return compiled, nil
}

type permission struct {
	broker.Permission
	rules
}

func compilePermission(p broker.Permission) (permission, error) {
	compiled, err := compileRules(map[right]string{configure: p.Configure, write: p.Write, read: p.Read})
	return permission{p, compiled}, err
}

type topicPermission struct {
	broker.TopicPermission
	rules
}

func compileTopicPermission(p broker.TopicPermission) (topicPermission, error) {
	expand := strings.NewReplacer("{username}", p.User, "{vhost}", p.Vhost).Replace
	compiled, err := compileRules(map[right]string{write: expand(p.Write), read: expand(p.Read)})
	return topicPermission{p, compiled}, err
}

// need is a right on a queue or an exchange.
type need struct {
	right
	kind broker.Kind
	name string
}

// permit refuses the first need that the connection's user lacks.
// A nil connection, or one without a user, has every right.
func (c *Conn) permit(needs ...need) error {
	if c == nil || c.user == nil {
		return nil
	}
	for _, n := range needs {
		name := broker.StoredName(n.name)
		if n.kind == broker.KindExchange {
			name = cmp.Or(name, "amq.default")
		}
		if p, has := c.user.permissions[c.vhost.name]; !has || !p.rules[n.right](name) {
			return c.refuseAccess(n.right, c.vhost.describe(n.kind, name))
		}
	}
	return nil
}

func (c *Conn) refuseAccess(r right, to string) error {
	return missingRight{broker.Refuse(broker.AccessRefused, "%s access to %s refused for user '%s'", r, to, c.info.User)}
}

// LacksPermission reports whether an error is the refusal of a right that the user does not have.
// Other refusals have the same code, such as that of an internal exchange.
func LacksPermission(err error) bool {
	_, lacks := errors.AsType[missingRight](err)
	return lacks
}

type missingRight struct{ error }

func (e missingRight) Unwrap() error { return e.error }

// permitTopic checks a routing key. Without a topic permission for the exchange, every key is allowed.
func (c *Conn) permitTopic(r right, x *exchange, key string) error {
	if c.user == nil || len(c.user.topics) == 0 || x == nil || x.Type != broker.Topic {
		return nil
	}
	if p, has := c.user.topics[topicKey(c.vhost.name, x.Name)]; has && !p.rules[r](key) {
		return c.refuseAccess(r, fmt.Sprintf("topic '%s' in %s", key, c.vhost.describe(broker.KindExchange, x.Name)))
	}
	return nil
}

// permitFurtherKeys checks the keys in the x-cc of a message of AMQP 1.0.
func (c *Conn) permitFurtherKeys(x *exchange, m *broker.Message) error {
	if m.Original == nil || c.user == nil || len(c.user.topics) == 0 {
		return nil
	}
	for _, key := range appendStrings(nil, convert.FurtherKeys(m)) {
		if err := c.permitTopic(write, x, key); err != nil {
			return err
		}
	}
	return nil
}

func topicKey(vhost, exchange string) string { return vhost + "\x00" + exchange }

// writable remembers the exchange that a connection was last allowed to publish to, until any permission changes.
type writable struct {
	exchange string
	changes  uint64
}

func (c *Conn) permitPublish(exchange string) error {
	asked := writable{exchange, c.vhost.engine.accountChanges}
	if c.writable == asked {
		return nil
	}
	if err := c.permit(need{write, broker.KindExchange, exchange}); err != nil {
		return err
	}
	c.writable = asked
	return nil
}

// checkDeclare checks the user's rights and, for something new, that there is room. A new queue's dead-letter
// exchange or a new exchange's alternate is given as onward, and takes rights too, since messages will go there.
func (c *Conn) checkDeclare(kind broker.Kind, name string, exists bool, onward broker.Value) error {
	needs := []need{{configure, kind, name}}
	if exists {
		return c.permit(needs...)
	}
	if onward != nil {
		needs = append(needs, need{read, kind, name}, need{write, broker.KindExchange, broker.Text(onward)})
	}
	if err := c.permit(needs...); err != nil {
		return err
	}
	return c.vhost.engine.checkRoom()
}

func (c *Conn) permitBinding(b broker.Binding) error {
	writeDestination := need{write, cmp.Or(b.To, broker.KindQueue), b.Destination}
	readSource := need{read, broker.KindExchange, b.Source}
	if err := c.permit(writeDestination, readSource); err != nil {
		return err
	}
	return c.permitTopic(read, c.vhost.exchanges[broker.StoredName(b.Source)], b.Key)
}

// CheckPublishAs returns the refusal that a user with these accounts would get for a publish, or nil.
func CheckPublishAs(accounts broker.Accounts, name, vhost string, to broker.Exchange, key string) error {
	e := New(Options{StopClock: true, Vhosts: []string{vhost}})
	clear(e.users)
	if !slices.ContainsFunc(accounts.Users, func(u broker.User) bool { return u.Name == name }) {
		return noSuchUser(name)
	}
	// The password is left out, since a live broker may have a kind of hash that the engine refuses.
	own := broker.Accounts{Users: []broker.User{{Name: name}}}
	for _, p := range accounts.Permissions {
		if p.User == name && p.Vhost == vhost {
			own.Permissions = append(own.Permissions, p)
		}
	}
	for _, p := range accounts.TopicPermissions {
		if p.User == name && p.Vhost == vhost {
			own.TopicPermissions = append(own.TopicPermissions, p)
		}
	}
	if err := e.setAccounts(own); err != nil {
		// The broker has refused nothing, so the refusal is not wrapped.
		return fmt.Errorf("the permissions of %s cannot be read: %s", name, err.Error())
	}
	c, err := e.Admit(Identity{Name: name}, Arrival{Vhost: vhost}, nil)
	if err != nil {
		return err
	}
	if err := c.permitPublish(to.Name); err != nil {
		return err
	}
	return c.permitTopic(write, &exchange{Exchange: to}, key)
}
