package topology

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"stompsh/gateway/broker"
	"stompsh/shell/internal/connect/guard"
	"stompsh/shell/internal/connect/target"
	"stompsh/shell/internal/lang/params"
	"stompsh/shell/internal/output/event"
	"stompsh/shell/internal/output/fail"
	"stompsh/shell/internal/session/interp"
	"stompsh/shell/internal/text/wording"
)

func userCommands() []*interp.Entry {
	user := params.Required("USER", params.Text)
	topic := params.Flag("topic", params.Exchange, "the permission for the routing keys of this topic exchange")
	rights := params.Param{Name: "RIGHT", Kind: params.Text, Repeated: true}
	newUser := []string{"user set app password=${run} tags=management"}
	granted := append(slices.Clip(newUser), `permission set app 'configure=^app\.' write=.* read=.*`)
	return []*interp.Entry{
		onGatekeeper(params.Spec{
			Name: "user set", Summary: "Make a user, or change their password or tags",
			Detail: "Write password=TEXT, which may be ${env.NAME}, and tags=A,B. What is left out stays as it is. " +
				"For a new user without one, it asks for the password.",
			Params:   params.Params{user, params.Remaining("SETTING", params.Text).Suggesting("password=", "tags=")},
			Examples: append(slices.Clip(newUser), "users"),
		}, runUserSet),
		onGatekeeper(params.Spec{
			Name: "user delete", Summary: "Delete a user, and end their connections",
			Params: params.Params{user}, Examples: append(slices.Clip(newUser), "user delete app"),
		}, runUserDelete),
		onGatekeeper(params.Spec{
			Name: "permission set", Summary: "Say what a user may do in this vhost",
			Detail: "Write configure=, write= and read=, each with a regular expression for names. " +
				"One that is left out allows nothing.",
			Params: params.Params{user, rights.Suggesting("configure=", "write=", "read=")},
			Flags:  params.Params{topic}, Examples: append(slices.Clip(granted), "permissions"),
		}, runPermissionSet),
		onGatekeeper(params.Spec{
			Name: "permission delete", Summary: "Take a user's permission in this vhost away",
			Params: params.Params{user}, Flags: params.Params{topic},
			Examples: append(slices.Clip(granted), "permission delete app"),
		}, runPermissionDelete),
	}
}

type gatekeeperHandler func(context.Context, *interp.Call, *interp.Session, broker.Gatekeeper) error

func onGatekeeper(spec params.Spec, run gatekeeperHandler) *interp.Entry {
	spec.Detail = strings.TrimSpace(spec.Detail + " On a live broker it needs the management API, and an administrator.")
	control := func(ctx context.Context, call *interp.Call, s *interp.Session) error {
		keeper, err := call.Conn.Gatekeeper(ctx)
		if err != nil {
			return err
		}
		return run(ctx, call, s, keeper)
	}
	return &interp.Entry{Spec: spec, Needs: target.Admin, Writes: "change users or permissions", Traits: interp.Changes, Control: control}
}

// settingsOf reads name=value words. Its error repeats none of them, since one may be a password.
func settingsOf(words []string, names ...string) (map[string]string, error) {
	settings := map[string]string{}
	for _, word := range words {
		name, value, isPair := strings.Cut(word, "=")
		if !isPair || !slices.Contains(names, name) {
			return nil, fail.Usage("each word after the user must be NAME=VALUE, with one of these names: %s",
				strings.Join(names, ", "))
		}
		settings[name] = value
	}
	return settings, nil
}

func runUserSet(ctx context.Context, call *interp.Call, s *interp.Session, keeper broker.Gatekeeper) error {
	if strings.HasPrefix(call.Text("USER"), "password=") {
		return fail.Usage("the user's name comes before the password")
	}
	settings, err := settingsOf(call.Texts("SETTING"), "password", "tags")
	if err != nil {
		return err
	}
	all, err := keeper.Accounts(ctx)
	if err != nil {
		return err
	}
	user := broker.User{Name: call.Text("USER")}
	at := slices.IndexFunc(all.Users, func(u broker.User) bool { return u.Name == user.Name })
	isNew := at < 0
	if !isNew {
		user = all.Users[at]
	}
	if tags, given := settings["tags"]; given {
		user.Tags = broker.ParseTags(tags)
	}
	password, given := settings["password"]
	ask := s.SecretAsker()
	if isNew && !given && ask != nil && !guard.IsDryRun(ctx) {
		password, err = ask(ctx, fmt.Sprintf("Password for %q: ", user.Name))
		if err != nil {
			return err
		}
	}
	call.Secrets().LearnLogin(user.Name, password)
	if password != "" {
		user = user.WithPassword(password)
	} else if given || isNew && !guard.IsDryRun(ctx) {
		return fail.Usage("the user needs a password that is not empty: add password=${env.NAME}")
	}
	err = keeper.SetAccounts(ctx, broker.Accounts{Users: []broker.User{user}})
	return call.Changed(err, event.Change{
		Action: "set", Kind: "user", Name: user.Name,
		Reason: wording.If(isNew, "they may enter no vhost until: permission set"),
	})
}

func runUserDelete(ctx context.Context, call *interp.Call, _ *interp.Session, keeper broker.Gatekeeper) error {
	name := call.Text("USER")
	return call.Changed(keeper.DeleteUser(ctx, name), event.Change{Action: "deleted", Kind: "user", Name: name})
}

func permissionChange(call *interp.Call, action string) event.Change {
	where := "in vhost " + call.Conn.Vhost() + wording.If(call.Has("topic"), ", for the keys of %s", call.Text("topic"))
	return event.Change{Action: action, Kind: "permission", Name: call.Text("USER"), Reason: where}
}

func runPermissionSet(ctx context.Context, call *interp.Call, _ *interp.Session, keeper broker.Gatekeeper) error {
	names := []string{"configure", "write", "read"}
	if call.Has("topic") {
		names = names[1:]
	}
	rights, err := settingsOf(call.Texts("RIGHT"), names...)
	if err != nil {
		return err
	}
	user, vhost := call.Text("USER"), call.Conn.Vhost()
	var granted broker.Accounts
	if call.Has("topic") {
		granted.TopicPermissions = []broker.TopicPermission{{
			User: user, Vhost: vhost, Exchange: call.Text("topic"), Write: rights["write"], Read: rights["read"],
		}}
	} else {
		granted.Permissions = []broker.Permission{{
			User: user, Vhost: vhost, Configure: rights["configure"], Write: rights["write"], Read: rights["read"],
		}}
	}
	return call.Changed(keeper.SetAccounts(ctx, granted), permissionChange(call, "set"))
}

func runPermissionDelete(ctx context.Context, call *interp.Call, _ *interp.Session, keeper broker.Gatekeeper) error {
	user, vhost := call.Text("USER"), call.Conn.Vhost()
	if call.Has("topic") {
		err := keeper.DeleteTopicPermission(ctx, user, vhost, call.Text("topic"))
		return call.Changed(err, permissionChange(call, "deleted"))
	}
	return call.Changed(keeper.DeletePermission(ctx, user, vhost), permissionChange(call, "deleted"))
}
