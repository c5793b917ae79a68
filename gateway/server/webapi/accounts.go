package webapi

import (
	"stompsh/gateway/broker"
	"stompsh/gateway/formats/definitions"
)

// accountRoutes are for users and their permissions, and only for administrators.
func accountRoutes() []route {
	return []route{
		{"GET users", broker.Administrator, getUsers},
		{"GET users/without-permissions", broker.Administrator, getUsersWithoutPermissions},
		{"GET users/{user}", broker.Administrator, getUser},
		{"PUT users/{user}", broker.Administrator, putUser},
		{"DELETE users/{user}", broker.Administrator, deleteUser},
		{"POST users/bulk-delete", broker.Administrator, deleteUsers},

		{"GET permissions", broker.Administrator, getPermissions},
		{"GET users/{user}/permissions", broker.Administrator, getPermissions},
		{"GET vhosts/{vhost}/permissions", broker.Administrator, getPermissions},
		{"GET permissions/{vhost}/{user}", broker.Administrator, getPermission},
		{"PUT permissions/{vhost}/{user}", broker.Administrator, putPermission},
		{"DELETE permissions/{vhost}/{user}", broker.Administrator, deletePermission},

		{"GET topic-permissions", broker.Administrator, getTopicPermissions},
		{"GET users/{user}/topic-permissions", broker.Administrator, getTopicPermissions},
		{"GET vhosts/{vhost}/topic-permissions", broker.Administrator, getTopicPermissions},
		{"GET topic-permissions/{vhost}/{user}", broker.Administrator, getTopicPermissionsInVhost},
		{"PUT topic-permissions/{vhost}/{user}", broker.Administrator, putTopicPermission},
		{"DELETE topic-permissions/{vhost}/{user}", broker.Administrator, deleteTopicPermission},
		{"DELETE topic-permissions/{vhost}/{user}/{exchange}", broker.Administrator, deleteTopicPermission},
	}
}

// accounts returns those of the user and the vhost that the path names.
func (r *request) accounts() broker.Accounts {
	fits := func(name, value string) bool {
		wanted, named := r.values[name]
		return !named || wanted == value
	}
	all, _ := r.engine.Accounts(r.Context()) // The engine always has them.
	all.Users = keep(all.Users, func(u broker.User) bool { return fits("user", u.Name) })
	all.Permissions = keep(all.Permissions, func(p broker.Permission) bool {
		return fits("user", p.User) && fits("vhost", p.Vhost)
	})
	all.TopicPermissions = keep(all.TopicPermissions, func(p broker.TopicPermission) bool {
		return fits("user", p.User) && fits("vhost", p.Vhost)
	})
	return all
}

// checkHolder fails if the path names a user or a vhost that does not exist.
func (r *request) checkHolder() error {
	_, namesUser := r.values["user"]
	_, namesVhost := r.values["vhost"]
	if namesUser && len(r.accounts().Users) == 0 || namesVhost && !r.vhostExists() {
		return errNotFound
	}
	return nil
}

func getUsers(r *request) error {
	return r.answerPages(rowsOf(r.accounts().Users, func(u broker.User) string { return u.Name }), nil)
}

func getUsersWithoutPermissions(r *request) error {
	all := r.accounts()
	permitted := map[string]bool{}
	for _, p := range all.Permissions {
		permitted[p.User] = true
	}
	return answerList(r, keep(all.Users, func(u broker.User) bool { return !permitted[u.Name] }), nil)
}

func getUser(r *request) error {
	users := r.accounts().Users
	if len(users) == 0 {
		return errNotFound
	}
	return answer(r, users[0], nil)
}

// putUser clears the password if the body has none, as RabbitMQ does.
func putUser(r *request) error {
	var given definitions.UserEntry
	if err := decode(r, &given, "tags"); err != nil {
		return err
	}
	if given.Password != "" && given.PasswordHash != "" {
		return badRequest("both_password_and_password_hash_are_provided")
	}
	given.Name = r.values["user"]
	isNew := len(r.accounts().Users) == 0
	return r.done(isNew, r.engine.SetAccounts(r.Context(), broker.Accounts{Users: []broker.User{given.Hashed()}}))
}

func deleteUser(r *request) error {
	return r.deleted(r.engine.DeleteUser(r.Context(), r.values["user"]))
}

// deleteUsers passes over a name that is no user's.
func deleteUsers(r *request) error {
	var given struct {
		Users []string `json:"users"`
	}
	if err := decode(r, &given, "users"); err != nil {
		return err
	}
	for _, name := range given.Users {
		if err := r.engine.DeleteUser(r.Context(), name); err != nil && broker.CodeOf(err) != broker.NotFound {
			return err
		}
	}
	return r.done(false, nil)
}

func getPermissions(r *request) error {
	return answerList(r, r.accounts().Permissions, r.checkHolder())
}

func getPermission(r *request) error {
	permissions := r.accounts().Permissions
	if len(permissions) == 0 {
		return errNotFound
	}
	return answer(r, permissions[0], nil)
}

func patternsOf(accounts broker.Accounts) []string {
	var patterns []string
	for _, p := range accounts.Permissions {
		patterns = append(patterns, p.Configure, p.Write, p.Read)
	}
	for _, p := range accounts.TopicPermissions {
		patterns = append(patterns, p.Write, p.Read)
	}
	return patterns
}

func (r *request) grant(isNew bool, granted broker.Accounts) error {
	if r.checkHolder() != nil {
		return badRequest("vhost_or_user_not_found")
	}
	if err := r.checkPatterns(patternsOf(granted)...); err != nil {
		return err
	}
	return r.done(isNew, r.engine.SetAccounts(r.Context(), granted))
}

func putPermission(r *request) error {
	var p broker.Permission
	if err := decode(r, &p, "configure", "write", "read"); err != nil {
		return err
	}
	p.User = r.values["user"]
	p.Vhost = r.values["vhost"]
	return r.grant(len(r.accounts().Permissions) == 0, broker.Accounts{Permissions: []broker.Permission{p}})
}

func deletePermission(r *request) error {
	return r.deleted(r.engine.DeletePermission(r.Context(), r.values["user"], r.values["vhost"]))
}

func getTopicPermissions(r *request) error {
	return answerList(r, r.accounts().TopicPermissions, r.checkHolder())
}

// getTopicPermissionsInVhost answers with 404, not with an empty list, if the user has none there.
func getTopicPermissionsInVhost(r *request) error {
	permissions := r.accounts().TopicPermissions
	if len(permissions) == 0 {
		return errNotFound
	}
	return answerList(r, permissions, nil)
}

func putTopicPermission(r *request) error {
	var p broker.TopicPermission
	if err := decode(r, &p, "exchange", "write", "read"); err != nil {
		return err
	}
	p.User = r.values["user"]
	p.Vhost = r.values["vhost"]
	return r.grant(len(r.accounts().TopicPermissions) == 0, broker.Accounts{TopicPermissions: []broker.TopicPermission{p}})
}

func deleteTopicPermission(r *request) error {
	err := r.engine.DeleteTopicPermission(r.Context(), r.values["user"], r.values["vhost"], r.values["exchange"])
	return r.deleted(err)
}
