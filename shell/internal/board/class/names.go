package class

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"stompsh/gateway/broker"
	"stompsh/gateway/lazy"
)

var studentName = lazy.Regexp(`^[\pL\pN][\pL\pM\pN .'’_-]{0,31}$`)

// CheckName refuses a name that would be awkward in a URL or on a projector.
func CheckName(name string) error {
	if !studentName().MatchString(tidy(name)) {
		return fmt.Errorf("a student's name is up to 32 letters, digits, spaces, dots, dashes and apostrophes, not %q", name)
	}
	return nil
}

// tidy takes away the differences between two typings of a name that nobody can see.
func tidy(name string) string { return norm.NFC.String(strings.Join(strings.Fields(name), " ")) }

// fold is the same for all the spellings of one student's name.
func fold(name string) string {
	return strings.ReplaceAll(strings.ToLower(strings.ToUpper(tidy(name))), "’", "'")
}

var digits = lazy.Regexp(`\d+`)

// compareNames orders names whatever their case, and puts seat-9 before seat-10.
func compareNames(a, b string) int {
	padded := func(name string) string {
		return digits().ReplaceAllStringFunc(fold(name), func(number string) string { return fmt.Sprintf("%32s", number) })
	}
	return cmp.Or(cmp.Compare(padded(a), padded(b)), cmp.Compare(a, b))
}

// UserOf returns the user that a typed name means: the one of just that name, or else the student who is spelt so in another case.
// For a new name it is the user that enrolling would make.
func (r *Roster) UserOf(typed string) string {
	if name, isStudent := r.Student(typed); isStudent {
		return name
	}
	if r.hasUser(typed) || CheckName(typed) != nil {
		return typed
	}
	return tidy(typed)
}

// Student returns the student that a login's name means, if it is one. The teacher is none, even after trying a lesson.
func (r *Roster) Student(typed string) (name string, isStudent bool) {
	if typed == teacher {
		return "", false
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.students[typed] != nil {
		return typed, true
	}
	folded := fold(typed)
	for known := range r.students {
		// A stored class may have both Ann and ann. A third spelling must always mean the same one.
		if known != teacher && fold(known) == folded && (name == "" || known < name) {
			name = known
		}
	}
	return name, name != "" && !r.hasUser(typed)
}

func (r *Roster) hasUser(name string) bool {
	_, exists := r.user(name)
	return exists
}

func (r *Roster) user(name string) (_ broker.User, exists bool) {
	users := r.accounts().Users
	if at := slices.IndexFunc(users, func(u broker.User) bool { return u.Name == name }); at >= 0 {
		return users[at], true
	}
	return broker.User{}, false
}
