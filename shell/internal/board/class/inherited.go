package class

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"slices"

	"stompsh/gateway/broker"
	"stompsh/gateway/engine"
)

// A stored class can have students whose password is an earlier class password, which all of that class know.
// A hash does not show that. So the students that an engine has when it first holds a class with passwords of their own
// are noted, and none of them is let in until their password has been set again.

// inheritedParameter names the global parameter that has the fingerprint of each such student's password.
const inheritedParameter = "stompsh-inherited-class-passwords"

// inheritedPasswords returns the fingerprints by name. It stores them with the engine, if that has none yet.
func inheritedPasswords(ctx context.Context, e *engine.Engine) (broker.Table, error) {
	for _, p := range e.GlobalParameters() {
		if stored, isTable := p.Value.(broker.Table); isTable && p.Name == inheritedParameter {
			return stored, nil
		}
	}
	accounts, err := e.Accounts(ctx)
	if err != nil {
		return nil, err
	}
	inherited := broker.Table{}
	for _, user := range studentsIn(accounts) {
		inherited = inherited.With(user.Name, fingerprint(user))
	}
	return inherited, e.SetGlobalParameters(broker.Parameter{Name: inheritedParameter, Value: inherited})
}

// fingerprint changes whenever a user's password is set, since each hash has a new salt. It does not give the hash away.
func fingerprint(user broker.User) broker.String { return digest(user.PasswordHash) }

func digest(text string) broker.String {
	sum := sha256.Sum256([]byte(text))
	return broker.String(hex.EncodeToString(sum[:]))
}

// studentsIn returns the users that are no staff, and may enter a vhost of their own name.
func studentsIn(accounts broker.Accounts) []broker.User {
	hasOwnVhost := map[string]bool{}
	for _, p := range accounts.Permissions {
		hasOwnVhost[p.User] = hasOwnVhost[p.User] || p.Vhost == p.User
	}
	return slices.DeleteFunc(slices.Clone(accounts.Users), func(user broker.User) bool { return isStaff(user) || !hasOwnVhost[user.Name] })
}

// isInherited reports whether a student still has the password that they were stored with.
func (r *Roster) isInherited(name string) bool {
	stored := r.inherited.Get(name)
	if stored == nil {
		return false
	}
	user, exists := r.user(name)
	return exists && stored == fingerprint(user)
}
