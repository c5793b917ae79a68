package webapi

import (
	"slices"

	"stompsh/gateway/broker"
	"stompsh/gateway/internal/definitions"
)

// accountRoutes are for users and their permissions, and only for administrators.
func accountRoutes() []route {
	getUsers := func(r *request) error {
		return r.answerPages(rowsOf(r.accounts().Users, func(u broker.User) string { return u.Name }), nil)
	}
	getPermissions := func(r *request) error { return answerList(r, r.accounts().Permissions, r.checkHolder()) }
	getTopicPermissions := func(r *request) error { return answerList(r, r.accounts().TopicPermissions, r.checkHolder()) }
	deleteTopicPermission := func(r *request) error {
		return r.deleted(r.engine.DeleteTopicPermission(r.Context(), r.values["user"], r.values["vhost"], r.values["exchange"]))
	}
	var routes []route
	add := func(pattern string, handle func(*request) error) {
		routes = append(routes, route{pattern, broker.Administrator, handle})
	}
	add("GET users", getUsers)
	add("GET users/without-permissions", getUsersWithoutPermissions)
	add("GET users/{user}", func(r *request) error { return answerFirst(r, r.accounts().Users, nil, anyOf) })
	add("PUT users/{user}", putUser)
	add("DELETE users/{user}", func(r *request) error { return r.deleted(r.engine.DeleteUser(r.Context(), r.values["user"])) })
	for _, within := range []string{"", "users/{user}/", "vhosts/{vhost}/"} {
		add("GET "+within+"permissions", getPermissions)
		add("GET "+within+"topic-permissions", getTopicPermissions)
	}
	add("GET permissions/{vhost}/{user}", func(r *request) error { return answerFirst(r, r.accounts().Permissions, nil, anyOf) })
	add("PUT permissions/{vhost}/{user}", putPermission)
	add("DELETE permissions/{vhost}/{user}", func(r *request) error {
		return r.deleted(r.engine.DeletePermission(r.Context(), r.values["user"], r.values["vhost"]))
	})
	add("GET topic-permissions/{vhost}/{user}", func(r *request) error {
		all := r.accounts().TopicPermissions
		_, err := first(all, nil, anyOf)
		return answerList(r, all, err)
	})
	add("PUT topic-permissions/{vhost}/{user}", putTopicPermission)
	add("DELETE topic-permissions/{vhost}/{user}", deleteTopicPermission)
	add("DELETE topic-permissions/{vhost}/{user}/{exchange}", deleteTopicPermission)
	return routes
}

func anyOf[T any](T) bool { return true }

// accounts returns those of the user and the vhost that the path names.
func (r *request) accounts() broker.Accounts {
	fits := func(name, value string) bool {
		wanted, named := r.values[name]
		return !named || wanted == value
	}
	all, _ := r.engine.Accounts(r.Context()) // The engine always has them.
	return broker.Accounts{
		Users:            keep(all.Users, func(u broker.User) bool { return fits("user", u.Name) }),
		Permissions:      keep(all.Permissions, func(p broker.Permission) bool { return fits("user", p.User) && fits("vhost", p.Vhost) }),
		TopicPermissions: keep(all.TopicPermissions, func(p broker.TopicPermission) bool { return fits("user", p.User) && fits("vhost", p.Vhost) }),
	}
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

func getUsersWithoutPermissions(r *request) error {
	all := r.accounts()
	return answerList(r, keep(all.Users, func(u broker.User) bool {
		return !slices.ContainsFunc(all.Permissions, func(p broker.Permission) bool { return p.User == u.Name })
	}), nil)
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

func (r *request) grant(isNew bool, granted broker.Accounts) error {
	if r.checkHolder() != nil {
		return badRequest("vhost_or_user_not_found")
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

func putTopicPermission(r *request) error {
	var p broker.TopicPermission
	if err := decode(r, &p, "exchange", "write", "read"); err != nil {
		return err
	}
	p.User = r.values["user"]
	p.Vhost = r.values["vhost"]
	return r.grant(len(r.accounts().TopicPermissions) == 0, broker.Accounts{TopicPermissions: []broker.TopicPermission{p}})
}
