package definitions

import (
	"encoding/json"
	"errors"
	"strings"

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
	var file struct {
		broker.Accounts
		Users []UserEntry `json:"users"`
	}
	if err := json.Unmarshal(text, &file); err != nil {
		return broker.Accounts{}, describeAccountsError(text, err)
	}
	for _, u := range file.Users {
		file.Accounts.Users = append(file.Accounts.Users, u.Hashed())
	}
	return file.Accounts, nil
}

func describeAccountsError(text []byte, err error) error {
	if errors.Is(err, broker.ErrNotLimits) {
		return &broker.MalformedEntry{Place: "users", Problem: err.Error()}
	}
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && wrong.Field != "" {
		return &broker.MalformedEntry{Place: strings.TrimPrefix(wrong.Field, "Accounts."), Problem: "it has the wrong type"}
	}
	return describeJSONError(text, err)
}
