package class

import (
	"context"
	"crypto/subtle"
	"slices"
	"strings"
	"unicode/utf8"

	"stompsh/gateway/broker"
)

// A student enrols by logging in with a password that starts with the class's, and goes on with characters of their own.
// From then on that whole password is theirs. So any client can enrol, over any protocol, and need not change its URL afterwards.

// minOwn is how many characters a student must add to the class password.
const minOwn = 6

// teacher is the one user who is never a student.
const teacher = "guest"

var errNotOwn = broker.Refuse(broker.AccessRefused, "Access refused: the class password only enrols; "+
	"log in with it followed by at least %d characters of your own, and use the same ones each time", minOwn)

var errShared = broker.Refuse(broker.AccessRefused, "Access refused: another student has the same password, "+
	"so it is no login; ask the teacher for one of your own")

var errInherited = broker.Refuse(broker.AccessRefused, "Access refused: that password is from before this class, "+
	"and others may know it; ask the teacher for one of your own")

// Enrol sees each login, and whether the engine has accepted it. It gives a new student a user and a vhost of their name.
// It takes over no vhost, and no user but one whose password is the class's. If it returns nil, the engine's own check decides.
func (r *Roster) Enrol(name, password string, accepted bool) error {
	start := password[:min(len(password), len(r.password))]
	own := password[len(start):]
	switch {
	case name == teacher:
		return nil
	case accepted && password != r.password && r.isInherited(name):
		return errInherited
	case subtle.ConstantTimeCompare([]byte(start), []byte(r.password)) != 1:
		if accepted && r.isShared(name, password) {
			return errShared
		}
		return nil
	case own == "":
		return errNotOwn // This holds even if it is a stored user's password, since every student knows it.
	case accepted:
		return nil
	case utf8.RuneCountInString(own) < minOwn || strings.EqualFold(strings.Trim(own, "-_.: "), name):
		return errNotOwn
	}
	if err := CheckName(name); err != nil {
		return broker.Refuse(broker.AccessRefused, "Access refused: %v", err)
	}
	return r.claim(name, password)
}

// isShared reports whether a student's password is another's too.
func (r *Roster) isShared(name, password string) bool {
	accounts, _ := r.engine.Accounts(context.Background()) // The engine always has them.
	var sharers []string
	for _, user := range studentsIn(accounts) {
		if user.HasPassword(password) {
			sharers = append(sharers, user.Name)
		}
	}
	return len(sharers) > 1 && slices.Contains(sharers, name)
}

func isStaff(user broker.User) bool {
	return user.Tags.Grant(broker.Monitoring) || user.Tags.Grant(broker.Policymaker)
}

func (r *Roster) claim(name, password string) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	ctx := context.Background()
	keeper := r.engine
	accounts, _ := keeper.Accounts(ctx) // The engine always has them.
	if at := slices.IndexFunc(accounts.Users, func(u broker.User) bool { return u.Name == name }); at >= 0 {
		user := accounts.Users[at]
		switch {
		case user.HasPassword(password):
			return nil // Another of the student's connections has just enrolled them.
		case user.HasPassword(r.password) && !isStaff(user):
			// A stored class can have students whose password is the class's own. They keep their vhost.
			if _, listed := r.students[name]; !listed {
				r.students[name] = student{}
			}
			return keeper.SetAccounts(ctx, broker.Accounts{Users: []broker.User{user.WithPassword(password)}})
		}
		return errTaken(name)
	}
	if len(r.students) >= maxStudents {
		return broker.Refuse(broker.AccessRefused, "Access refused: the class is full, with %d students", maxStudents)
	}
	if created, err := r.engine.View(name).DeclareVhost(ctx, broker.Vhost{Name: name}); err != nil || !created {
		return errTaken(name)
	}
	r.students[name] = student{}
	user := broker.User{Name: name, Tags: broker.Tags{broker.Management}}
	return keeper.SetAccounts(ctx, broker.Accounts{
		Users:       []broker.User{user.WithPassword(password)},
		Permissions: []broker.Permission{broker.FullPermission(name, name)},
	})
}

func errTaken(name string) error {
	return broker.Refuse(broker.AccessRefused, "Access refused for user '%s': that name is taken, and has another password; "+
		"choose another name, or ask the teacher for a new password", name)
}
