package broker

import (
	"context"
	"crypto/md5"
	"crypto/rand"
	"crypto/sha256"
	"crypto/sha512"
	"crypto/subtle"
	"encoding/base64"
	"encoding/json"
	"hash"
	"io"
	"slices"
	"strings"
)

// Gatekeeper manages a broker's users and their permissions. On a live broker it goes through the management API.
type Gatekeeper interface {
	// Accounts lists the users and permissions of all vhosts.
	Accounts(ctx context.Context) (Accounts, error)
	// SetAccounts makes or replaces each user and permission, and leaves the others as they are.
	SetAccounts(ctx context.Context, a Accounts) error
	// DeleteUser also ends the user's connections. Like the next two, it refuses with NotFound if there is nothing to delete.
	DeleteUser(ctx context.Context, name string) error
	DeletePermission(ctx context.Context, user, vhost string) error
	// DeleteTopicPermission deletes those of all exchanges if exchange is empty.
	DeleteTopicPermission(ctx context.Context, user, vhost, exchange string) error
}

// Accounts are users and what they may do, under the names that a definitions file gives them.
type Accounts struct {
	Users            []User            `json:"users"`
	Permissions      []Permission      `json:"permissions"`
	TopicPermissions []TopicPermission `json:"topic_permissions"`
}

// User is someone who can log in.
type User struct {
	Name string `json:"name"`
	// PasswordHash is RabbitMQ's: a salt of four bytes and the hash of salt and password, in base64. If it is empty, no password is right.
	PasswordHash string `json:"password_hash"`
	// Hashing is one of HashSHA256, which is also the default, HashSHA512 and HashMD5.
	Hashing string `json:"hashing_algorithm"`
	Tags    Tags   `json:"tags"`
	// Limits are added to those that the user has already, as RabbitMQ's import adds them.
	Limits UsageLimits `json:"limits"`
}

// The names of RabbitMQ's hashing algorithms.
const (
	HashSHA256 = "rabbit_password_hashing_sha256"
	HashSHA512 = "rabbit_password_hashing_sha512"
	HashMD5    = "rabbit_password_hashing_md5"
)

const saltSize = 4

func (u User) hashOf(salt []byte, password string) string {
	var h hash.Hash
	switch u.Hashing {
	case HashSHA512:
		h = sha512.New()
	case HashMD5:
		h = md5.New()
	default:
		h = sha256.New()
	}
	h.Write(salt)
	_, _ = io.WriteString(h, password) // A hash takes every write.
	return base64.StdEncoding.EncodeToString(h.Sum(slices.Clone(salt)))
}

// WithPassword returns the user with the hash of a new password.
func (u User) WithPassword(password string) User {
	salt := make([]byte, saltSize)
	_, _ = rand.Read(salt) // It never fails.
	if u.Hashing == "" {
		u.Hashing = HashSHA256
	}
	u.PasswordHash = u.hashOf(salt, password)
	return u
}

// HasPassword reports whether a password is the user's. An empty one never is.
func (u User) HasPassword(password string) bool {
	stored, err := base64.StdEncoding.DecodeString(u.PasswordHash)
	if err != nil || len(stored) <= saltSize || password == "" {
		return false
	}
	return subtle.ConstantTimeCompare([]byte(u.hashOf(stored[:saltSize], password)), []byte(u.PasswordHash)) == 1
}

// Tags are a JSON list of strings or, from some brokers and tools, one string with commas.
type Tags []string

// The tags that give a user rights.
const (
	Management    = "management"
	Policymaker   = "policymaker"
	Monitoring    = "monitoring"
	Administrator = "administrator"
	// Impersonator lets a user publish with another's user-id.
	Impersonator = "impersonator"
)

// Grant reports whether the tags give the rights of a tag. Policymaker and monitoring include management, and administrator includes all three.
func (t Tags) Grant(tag string) bool {
	switch {
	case slices.Contains(t, tag):
		return true
	case tag == Management:
		return t.Grant(Policymaker) || t.Grant(Monitoring)
	}
	return tag != Impersonator && slices.Contains(t, Administrator)
}

// ParseTags splits a list with commas.
func ParseTags(text string) Tags {
	return strings.FieldsFunc(text, func(r rune) bool { return r == ',' || r == ' ' })
}

// UnmarshalJSON reads either form, and fails on anything else.
func (t *Tags) UnmarshalJSON(text []byte) error {
	var joined string
	if json.Unmarshal(text, &joined) != nil {
		return json.Unmarshal(text, (*[]string)(t))
	}
	*t = ParseTags(joined)
	return nil
}

// MarshalJSON writes a list, which is empty if there are no tags.
func (t Tags) MarshalJSON() ([]byte, error) { return json.Marshal(append([]string{}, t...)) }

// Permission holds regular expressions for the names of the queues and exchanges that a user may work on in a vhost.
// An empty one matches nothing.
type Permission struct {
	User      string `json:"user"`
	Vhost     string `json:"vhost"`
	Configure string `json:"configure"`
	Write     string `json:"write"`
	Read      string `json:"read"`
}

// FullPermission lets a user do everything in a vhost.
func FullPermission(user, vhost string) Permission { return Permission{user, vhost, ".*", ".*", ".*"} }

// TopicPermission limits the keys with which a user may publish to a topic exchange, and bind to it.
// {username} and {vhost} in its expressions stand for those names.
type TopicPermission struct {
	User     string `json:"user"`
	Vhost    string `json:"vhost"`
	Exchange string `json:"exchange"`
	Write    string `json:"write"`
	Read     string `json:"read"`
}
