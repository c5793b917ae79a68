package diff

import (
	"cmp"
	"slices"
	"strings"

	"stompsh/gateway/broker"
	"stompsh/shell/internal/output/event"
	"stompsh/shell/internal/snapshot"
)

var (
	permissions = kindOfThing[broker.Permission]{
		kind: broker.KindPermission,
		name: func(p broker.Permission) string { return p.User },
		settings: func(p broker.Permission) broker.Table {
			return broker.Table{
				setting("configure", broker.String(p.Configure)), setting("write", broker.String(p.Write)), setting("read", broker.String(p.Read)),
			}
		},
	}
	topicPermissions = kindOfThing[broker.TopicPermission]{
		kind: broker.KindTopicPermission,
		name: func(p broker.TopicPermission) string { return p.User + " on " + p.Exchange },
		settings: func(p broker.TopicPermission) broker.Table {
			return broker.Table{setting("write", broker.String(p.Write)), setting("read", broker.String(p.Read))}
		},
	}
	users = kindOfThing[snapshot.User]{
		kind: broker.KindUser,
		name: func(u snapshot.User) string { return u.Name },
		settings: func(u snapshot.User) broker.Table {
			return append(broker.Table{tagsSetting(u.Tags)}, limitsInForce(u.Limits)...)
		},
	}
)

// limitsInForce leaves out the negative ones, which are the same as none.
func limitsInForce(limits broker.UsageLimits) broker.Table {
	return slices.DeleteFunc(limits.Table(), func(f broker.Field) bool {
		_, limited := limits.Get(f.Name)
		return !limited
	})
}

// AddAdministration compares those of two vhosts' limits, labels, parameters and permissions that are among parts. One vhost may be nil.
func (r *Report) AddAdministration(before, after *snapshot.Vhost, parts snapshot.Part) {
	present := cmp.Or(after, before)
	empty := &snapshot.Vhost{Vhost: present.Vhost}
	empty.Label = &broker.Label{}
	before, after = cmp.Or(before, empty), cmp.Or(after, empty)
	if parts.Has(snapshot.Limits) {
		r.compareLimits(before, after)
		r.compareLabels(before, after)
	}
	if parts.Has(snapshot.Parameters) {
		r.addIn(present.Name, compareParameters(before.Parameters, after.Parameters))
	}
	if parts.Has(snapshot.Permissions) {
		r.addIn(present.Name, permissions.compare(before.Permissions, after.Permissions))
	}
	if parts.Has(snapshot.TopicPermissions) {
		r.addIn(present.Name, topicPermissions.compare(before.TopicPermissions, after.TopicPermissions))
	}
}

func (r *Report) compareLimits(before, after *snapshot.Vhost) {
	r.compareVhostSettings(cmp.Or(after.Name, before.Name), limitsInForce(before.Limits), limitsInForce(after.Limits))
}

func (r *Report) compareLabels(before, after *snapshot.Vhost) {
	if before.Label != nil && after.Label != nil {
		r.compareVhostSettings(after.Name, labelSettings(*before.Label), labelSettings(*after.Label))
	}
}

// stockDescription is what RabbitMQ gives the vhost that it makes by itself.
const stockDescription = "Default virtual host"

func labelSettings(label broker.Label) (settings broker.Table) {
	if label.Description != "" && label.Description != stockDescription {
		settings = append(settings, setting("description", broker.String(label.Description)))
	}
	if len(label.Tags) > 0 {
		settings = append(settings, tagsSetting(label.Tags))
	}
	return settings
}

// tagsSetting ignores order and repeats.
func tagsSetting(tags broker.Tags) broker.Field {
	return setting("tags", broker.String(strings.Join(slices.Compact(slices.Sorted(slices.Values(tags))), ",")))
}

func (r *Report) compareVhostSettings(name string, before, after broker.Table) {
	var vhosts kindOfThing[broker.Vhost]
	if details := vhosts.changedSettings(before, after); len(details) > 0 {
		r.Differences = append(r.Differences, event.Difference{Change: Changed, Kind: broker.KindVhost, Name: name, Details: details})
	}
}

// AddBrokers compares those of two brokers' users and global parameters that are among parts.
func (r *Report) AddBrokers(before, after *snapshot.Snapshot, parts snapshot.Part) {
	if parts.Has(snapshot.Users) {
		r.compareUsers(before.Users, after.Users)
	}
	if parts.Has(snapshot.Globals) {
		r.addIn("", compareParameters(snapshot.WithoutIdentity(before.Globals), snapshot.WithoutIdentity(after.Globals)))
	}
}

// AddUsersOf compares the users who have a permission in either of two vhosts, and all those in a file of one vhost.
func (r *Report) AddUsersOf(before, after *snapshot.Vhost) {
	concerned := map[string]bool{}
	for _, v := range []*snapshot.Vhost{before, after} {
		for _, p := range v.Permissions {
			concerned[p.User] = true
		}
		for _, u := range v.Broker.Users {
			concerned[u.Name] = concerned[u.Name] || v.Name == ""
		}
	}
	of := func(v *snapshot.Vhost) []snapshot.User {
		return slices.DeleteFunc(slices.Clone(v.Broker.Users), func(u snapshot.User) bool { return !concerned[u.Name] })
	}
	r.compareUsers(of(before), of(after))
}

func (r *Report) compareUsers(before, after []snapshot.User) {
	differences := users.compare(before, after)
	earlier := map[string]snapshot.User{}
	for _, u := range before {
		earlier[u.Name] = u
	}
	for _, u := range after {
		was, existed := earlier[u.Name]
		if !existed {
			continue
		}
		same, known := samePassword(was, u)
		if !known {
			r.UncertainPasswords = append(r.UncertainPasswords, u.Name)
		}
		if same || !known {
			continue
		}
		at := slices.IndexFunc(differences, func(d event.Difference) bool { return d.Name == u.Name })
		if at < 0 {
			at = len(differences)
			differences = append(differences, event.Difference{Change: Changed, Kind: broker.KindUser, Name: u.Name})
		}
		differences[at].Details = append(differences[at].Details, "the password differs")
	}
	slices.SortFunc(differences, byName)
	r.addIn("", differences)
}

// samePassword cannot tell from two different hashes, since each has a random salt.
func samePassword(a, b snapshot.User) (same, known bool) {
	switch {
	case a.PasswordHash == "" || b.PasswordHash == "":
		return a.PasswordHash == b.PasswordHash, true
	case a.PasswordHash == b.PasswordHash:
		return true, true
	case a.Password != "":
		return b.HasPassword(a.Password), hasKnownHashing(b)
	case b.Password != "":
		return a.HasPassword(b.Password), hasKnownHashing(a)
	}
	return false, false
}

func hasKnownHashing(u snapshot.User) bool {
	return slices.Contains([]string{"", broker.HashSHA256, broker.HashSHA512, broker.HashMD5}, u.Hashing)
}
