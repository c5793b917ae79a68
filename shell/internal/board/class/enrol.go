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
// When the class has a new password, the same characters follow that one, and a login that starts with the old one is refused.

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

var errOutdated = broker.Refuse(broker.AccessRefused, "Access refused: the class has a new password; "+
	"log in with that, followed by the same characters of your own as before")

var errFull = broker.Refuse(broker.AccessRefused, "Access refused: the class is full, with %d students", maxStudents)

// proof lets a student's own characters be recognised after another class password.
type proof struct {
	// Fingerprint is that of the password which they are part of. It differs once the teacher has set another.
	Fingerprint broker.String `json:"fingerprint"`
	// Own is salted with that password's hash, so it is of no use to someone who may read only parameters.
	Own broker.String `json:"own"`
}

func proofOf(user broker.User, own string) proof {
	return proof{Fingerprint: fingerprint(user), Own: digest(user.PasswordHash + "\n" + own)}
}

// isOutdated reports whether a password that the engine has accepted was made from another class password.
// If it is made from today's, its proof is kept.
func (r *Roster) isOutdated(name, password string) bool {
	user, _ := r.user(name)
	own, startsRight := strings.CutPrefix(password, r.password)
	defer r.store(name)
	r.mu.Lock()
	defer r.mu.Unlock()
	s := r.students[name]
	switch {
	case s == nil || isStaff(user):
		return false
	case s.Proof.Fingerprint == fingerprint(user):
		return !startsRight || s.Proof != proofOf(user, own)
	case startsRight:
		s.Proof = proofOf(user, own)
	}
	return false
}

// Enrol sees each login, and whether the engine has accepted it. It gives a new student a user and a vhost of their name.
// It takes over no vhost, and no user but one whose password is the class's, or ends in the same characters.
// If it returns nil, the engine's own check decides.
func (r *Roster) Enrol(name, password string, accepted bool) error {
	start := password[:min(len(password), len(r.password))]
	own := password[len(start):]
	if _, isListed := r.Student(name); accepted && !isListed && name != teacher {
		r.followAccounts() // The teacher may have made this user.
	}
	switch {
	case name == teacher:
		return nil
	case accepted && password != r.password && r.isInherited(name):
		return errInherited
	case accepted && password != r.password && r.isOutdated(name, password):
		return errOutdated
	case subtle.ConstantTimeCompare([]byte(start), []byte(r.password)) != 1:
		if accepted && r.isShared(name, password) {
			return errShared
		}
		return nil
	case own == "":
		return errNotOwn // This holds even if it is a stored user's password, since every student knows it.
	case accepted:
		return nil
	case utf8.RuneCountInString(own) < minOwn || fold(strings.Trim(own, "-_.: ")) == fold(name):
		return errNotOwn
	}
	if err := CheckName(name); err != nil {
		return broker.Refuse(broker.AccessRefused, "Access refused: %v", err)
	}
	defer r.store(name)
	return r.claim(name, own)
}

// isShared reports whether a student's password is another's too.
func (r *Roster) isShared(name, password string) bool {
	var sharers []string
	for _, user := range studentsIn(r.accounts()) {
		if user.HasPassword(password) {
			sharers = append(sharers, user.Name)
		}
	}
	return len(sharers) > 1 && slices.Contains(sharers, name)
}

func isStaff(user broker.User) bool {
	return user.Tags.Grant(broker.Monitoring) || user.Tags.Grant(broker.Policymaker)
}

// claim gives a name to the student who has chosen these characters.
func (r *Roster) claim(name, own string) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	users := r.accounts().Users
	at := slices.IndexFunc(users, func(u broker.User) bool { return u.Name == name })
	if at < 0 {
		at = slices.IndexFunc(users, func(u broker.User) bool { return fold(u.Name) == fold(name) })
	}
	if at < 0 {
		return r.enrolNew(name, own)
	}
	user := users[at]
	s := r.students[user.Name]
	switch {
	case isStaff(user):
	case user.HasPassword(r.password + own):
		return nil // Another of the student's connections has just enrolled them.
	case s != nil && s.Proof == proofOf(user, own):
		return r.setPassword(user, own)
	case user.HasPassword(r.password):
		// A stored class can have students whose password is the class's own. They keep their vhost.
		return r.setPassword(user, own)
	}
	return errTaken(name)
}

// enrolNew needs mu to be held.
func (r *Roster) enrolNew(name, own string) error {
	delete(r.students, name) // A user of that name has been deleted, and this is somebody else.
	if len(r.students) >= maxStudents {
		return errFull
	}
	if created, err := r.engine.View(name).DeclareVhost(context.Background(), broker.Vhost{Name: name}); err != nil || !created {
		return errTaken(name)
	}
	return r.setPassword(broker.User{Name: name, Tags: broker.Tags{broker.Management}}, own, broker.FullPermission(name, name))
}

// setPassword needs mu to be held.
func (r *Roster) setPassword(user broker.User, own string, permissions ...broker.Permission) error {
	s := r.admit(user.Name)
	if s == nil {
		return errFull
	}
	user = user.WithPassword(r.password + own)
	if err := r.engine.SetAccounts(context.Background(), broker.Accounts{Users: []broker.User{user}, Permissions: permissions}); err != nil {
		return err
	}
	s.Proof = proofOf(user, own)
	return nil
}

func errTaken(name string) error {
	return broker.Refuse(broker.AccessRefused, "Access refused for user '%s': that name is taken, and has another password; "+
		"choose another name, or ask the teacher for a new password", name)
}
