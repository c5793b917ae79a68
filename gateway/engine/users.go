package engine

import (
	"cmp"
	"context"
	"encoding/base64"
	"maps"
	"slices"

	"stompsh/gateway/broker"
)

// Guest is the user that an engine has from the start.
const Guest = "guest"

type user struct {
	broker.User
	serial uint64
	// permissions are by vhost, and topics by topicKey.
	permissions map[string]permission
	topics      map[string]topicPermission
}

// HasOwnUsers reports whether anyone but guest could log in.
func (e *Engine) HasOwnUsers() bool {
	e.lock()
	defer e.unlock()
	return slices.ContainsFunc(sortedValues(e.users), func(u *user) bool {
		return u.Name != Guest && u.PasswordHash != ""
	})
}

// VhostsOf names the vhosts in which someone has a permission.
func (e *Engine) VhostsOf(who Identity) []string {
	e.lock()
	defer e.unlock()
	if who.Unrestricted {
		return slices.Sorted(maps.Keys(e.vhosts))
	}
	if u := e.users[who.Name]; u != nil {
		return slices.Sorted(maps.Keys(u.permissions))
	}
	return nil
}

// addGuest gives an engine without users its first, who may do everything in the vhosts that are there.
func (e *Engine) addGuest() {
	if len(e.users) > 0 {
		return
	}
	e.putUser(broker.User{Name: Guest, Tags: broker.Tags{broker.Administrator}}.WithPassword(Guest))
	for _, v := range sortedValues(e.vhosts) {
		e.grantAll(Guest, v)
	}
}

// grantAll lets a user, if there is one of that name, do everything in a vhost.
func (e *Engine) grantAll(name string, v *vhost) {
	if u := e.users[name]; u != nil {
		anything := func(string) bool { return true }
		allowAll := rules{configure: anything, write: anything, read: anything}
		u.permissions[v.name] = permission{broker.FullPermission(name, v.name), allowAll}
		e.saveUser(u)
	}
}

func (e *Engine) putUser(spec broker.User) *user {
	u := e.users[spec.Name]
	if u == nil {
		u = &user{serial: e.nextSerial(), permissions: map[string]permission{}, topics: map[string]topicPermission{}}
		e.users[spec.Name] = u
	}
	spec.Hashing = cmp.Or(spec.Hashing, broker.HashSHA256)
	spec.Limits = withLimits(u.Limits, spec.Limits)
	u.User = spec
	e.saveUser(u)
	return u
}

func (u *user) addTo(all *broker.Accounts) {
	all.Users = append(all.Users, u.User)
	for _, p := range sortedValues(u.permissions) {
		all.Permissions = append(all.Permissions, p.Permission)
	}
	for _, p := range sortedValues(u.topics) {
		all.TopicPermissions = append(all.TopicPermissions, p.TopicPermission)
	}
}

// The methods below make an Engine a broker.Gatekeeper.

func (e *Engine) Accounts(context.Context) (broker.Accounts, error) {
	e.lock()
	defer e.unlock()
	all := broker.Accounts{
		Users:            []broker.User{},
		Permissions:      []broker.Permission{},
		TopicPermissions: []broker.TopicPermission{},
	}
	for _, u := range sortedValues(e.users) {
		u.addTo(&all)
	}
	return all, nil
}

// changeSettings makes a change to accounts or global parameters, and waits for the disk.
// One that cannot be stored is in force all the same, and is stored later.
func (e *Engine) changeSettings(change func() error) error {
	e.lock()
	if e.diskFailing() {
		defer e.unlock()
		return notStored(e.store.Failure())
	}
	err := change()
	if unstored := e.unlockAndCommit(); unstored != nil {
		return broker.Refuse(broker.ResourceError,
			"the change is in force, but cannot be written to disk yet: %v", unstored)
	}
	return err
}

func (e *Engine) SetAccounts(_ context.Context, a broker.Accounts) error {
	return e.changeSettings(func() error { return e.setAccounts(a) })
}

// setAccounts checks everything before it changes anything.
func (e *Engine) setAccounts(a broker.Accounts) error {
	if err := e.checkRoomForSettings(accountsCost(a)); err != nil {
		return err
	}
	arriving := map[string]bool{}
	for _, u := range a.Users {
		arriving[u.Name] = true
		if err := checkUser(u); err != nil {
			return err
		}
	}
	checkHolder := func(name, vhost string) error {
		if e.users[name] == nil && !arriving[name] {
			return noSuchUser(name)
		}
		if e.vhosts[vhost] == nil {
			return noSuchVhost(vhost)
		}
		return nil
	}
	var permissions []permission
	for _, p := range a.Permissions {
		if err := checkHolder(p.User, p.Vhost); err != nil {
			return err
		}
		compiled, err := compilePermission(p)
		if err != nil {
			return err
		}
		permissions = append(permissions, compiled)
	}
	var topics []topicPermission
	for _, p := range a.TopicPermissions {
		if err := checkHolder(p.User, p.Vhost); err != nil {
			return err
		}
		compiled, err := compileTopicPermission(p)
		if err != nil {
			return err
		}
		topics = append(topics, compiled)
	}
	changed := map[string]*user{}
	for _, u := range a.Users {
		e.putUser(u)
	}
	for _, p := range permissions {
		changed[p.User] = e.users[p.User]
		changed[p.User].permissions[p.Vhost] = p
	}
	for _, p := range topics {
		changed[p.User] = e.users[p.User]
		changed[p.User].topics[topicKey(p.Vhost, p.Exchange)] = p
	}
	for _, u := range changed {
		e.saveUser(u)
	}
	return nil
}

func checkUser(u broker.User) error {
	hashings := []string{"", broker.HashSHA256, broker.HashSHA512, broker.HashMD5}
	if u.Name == "" || !slices.Contains(hashings, u.Hashing) {
		return broker.Refuse(broker.PreconditionFailed,
			"user '%s' needs a name, and one of RabbitMQ's hashing algorithms", u.Name)
	}
	// This is most often a password in the wrong field, so the refusal does not repeat it.
	if _, err := base64.StdEncoding.DecodeString(u.PasswordHash); err != nil {
		return broker.Refuse(broker.PreconditionFailed, "the password_hash of user '%s' is not base64", u.Name)
	}
	return checkLimitNames(u.Limits, "user '"+u.Name+"'", broker.UserLimitNames())
}

func noSuchUser(name string) error { return broker.Refuse(broker.NotFound, "no user '%s'", name) }

func (e *Engine) changeUser(name string, change func(*user) error) error {
	return e.changeSettings(func() error {
		if u := e.users[name]; u != nil {
			return change(u)
		}
		return noSuchUser(name)
	})
}

func (e *Engine) DeleteUser(_ context.Context, name string) error {
	return e.changeUser(name, func(u *user) error {
		cause := broker.Refuse(broker.ConnectionForced, "user '%s' is deleted", name)
		e.closeConnections(func(c *Conn) bool { return c.user == u }, cause)
		delete(e.users, name)
		e.write(userRecord, u.serial, 0, nil)
		e.mustCommit = e.store != nil
		return nil
	})
}

func (e *Engine) DeletePermission(_ context.Context, name, vhost string) error {
	return e.changeUser(name, func(u *user) error {
		if _, has := u.permissions[vhost]; !has {
			return broker.Refuse(broker.NotFound, "user '%s' has no permission in vhost '%s'", name, vhost)
		}
		delete(u.permissions, vhost)
		e.saveUser(u)
		return nil
	})
}

func (e *Engine) DeleteTopicPermission(_ context.Context, name, vhost, exchange string) error {
	return e.changeUser(name, func(u *user) error {
		if !u.dropTopics(vhost, exchange) {
			return broker.Refuse(broker.NotFound, "user '%s' has no such topic permission in vhost '%s'", name, vhost)
		}
		e.saveUser(u)
		return nil
	})
}

func (u *user) dropTopics(vhost, exchange string) (dropped bool) {
	before := len(u.topics)
	maps.DeleteFunc(u.topics, func(_ string, p topicPermission) bool {
		return p.Vhost == vhost && (exchange == "" || p.Exchange == exchange)
	})
	return len(u.topics) < before
}

// revokeAll drops the permissions in a vhost that is being deleted.
func (e *Engine) revokeAll(vhost string) {
	for _, u := range e.users {
		_, had := u.permissions[vhost]
		delete(u.permissions, vhost)
		if u.dropTopics(vhost, "") || had {
			e.saveUser(u)
		}
	}
}
