package definitions

import (
	"encoding/json"
	"errors"
	"maps"
	"slices"

	"stompsh/gateway/broker"
)

// UserEntry is a user as a file or a request gives one, with either a hash or a password.
type UserEntry struct {
	broker.User
	Password string `json:"password"`
}

// Hashed returns the user, with a hash in place of any password.
func (u UserEntry) Hashed() broker.User {
	if u.Password != "" {
		return u.WithPassword(u.Password)
	}
	return u.User
}

// ParseAccounts reads the users and permissions of a definitions file.
func ParseAccounts(text []byte) (broker.Accounts, error) {
	var found mistakes
	file, err := readFile(text, &found)
	if err != nil {
		return broker.Accounts{}, err
	}
	accounts, _ := readAccounts(file)
	if err := found.first(); err != nil {
		return broker.Accounts{}, err
	}
	return accounts, nil
}

// readAccounts also returns the passwords that are given in the clear, by user. A list is nil if the file has no such section.
func readAccounts(file *object) (accounts broker.Accounts, passwords map[string]string) {
	passwords = map[string]string{}
	if hasSection(file, "users") {
		accounts.Users = []broker.User{}
		for _, entry := range file.list("users") {
			u, isSound := decodeEntry[UserEntry](entry)
			if !isSound {
				u = UserEntry{User: broker.User{Name: entry.textOrEmpty("name")}}
			}
			if isSound || u.Name != "" {
				accounts.Users = append(accounts.Users, u.Hashed())
			}
			if u.Password != "" {
				passwords[u.Name] = u.Password
			}
		}
	}
	accounts.Permissions = soundEntries[broker.Permission](file, "permissions")
	accounts.TopicPermissions = soundEntries[broker.TopicPermission](file, "topic_permissions")
	return accounts, passwords
}

// hasSection takes null for no section, since that is how Go writes a list that it does not have.
func hasSection(file *object, name string) bool {
	return file.has(name) && string(file.fields[name]) != "null"
}

func soundEntries[T any](file *object, section string) []T {
	if !hasSection(file, section) {
		return nil
	}
	all := []T{}
	for _, entry := range file.list(section) {
		if value, isSound := decodeEntry[T](entry); isSound {
			all = append(all, value)
		}
	}
	return all
}

// decodeEntry takes one field at a time, so that each mistake is found. It quotes no value, since that may be a password.
func decodeEntry[T any](entry *object) (value T, _ bool) {
	isSound := entry.mark()
	for _, field := range slices.Sorted(maps.Keys(entry.fields)) {
		alone, err := json.Marshal(map[string]json.RawMessage{field: entry.fields[field]})
		if err == nil {
			err = json.Unmarshal(alone, &value)
		}
		if errors.Is(err, broker.ErrNotLimits) {
			entry.fail("%v", err)
		} else if err != nil {
			entry.fail("%s has the wrong type", field)
		}
	}
	return value, isSound()
}
