package engine

import (
	"testing"

	"stompsh/gateway/broker"
)

func TestAPublishIsCheckedWhateverTheUsersHash(t *testing.T) {
	accounts := broker.Accounts{
		Users:       []broker.User{{Name: "ann", PasswordHash: "$2a$04$", Hashing: "bcrypt"}},
		Permissions: []broker.Permission{broker.FullPermission("ann", "/")},
	}
	if err := CheckPublishAs(accounts, "ann", "/", broker.Exchange{Name: "x"}, "k"); err != nil {
		t.Error(err)
	}
}
