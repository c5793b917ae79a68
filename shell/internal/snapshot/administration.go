package snapshot

import (
	"cmp"
	"slices"

	"stompsh/gateway/broker"
	"stompsh/gateway/formats/definitions"
)

// Administered is what administrators have set for a vhost, beside its topology.
type Administered struct {
	// Label is loaded with the Limits. It is nil in a file that does not list the vhost.
	Label            *broker.Label            `json:"label,omitempty"`
	Limits           broker.UsageLimits       `json:"limits,omitempty"`
	Parameters       []broker.Parameter       `json:"parameters,omitempty"`
	Permissions      []broker.Permission      `json:"permissions,omitempty"`
	TopicPermissions []broker.TopicPermission `json:"topic_permissions,omitempty"`
}

// User is someone who can log in.
type User struct {
	broker.User
	// Password is known only from a file that gives it in the clear.
	Password string `json:"-"`
}

// FromFile is FromDefinitions with the file's users, permissions and parameters. A section that the file
// lacks is a gap. A vhost without a name gets the permissions that the file gives in the vhost current.
func FromFile(rules broker.Release, file *definitions.Contents, current string) *Snapshot {
	s := FromDefinitions(rules, file.Vhosts...)
	for i, d := range file.Vhosts {
		s.Vhosts[i].Parameters = d.Parameters
	}
	for _, p := range file.Accounts.Permissions {
		if s.Vhost(p.Vhost) == nil && s.Vhost("") == nil {
			s.addDefinitions(&broker.Definitions{Vhost: broker.Vhost{Name: p.Vhost}, VhostMustExist: true})
		}
	}
	s.SetAccounts(file.Accounts, current)
	for i, u := range s.Users {
		s.Users[i].Password = file.Passwords[u.Name]
	}
	s.Globals = file.Globals
	sections := map[Part]bool{
		Parameters:       file.ListsParameters,
		Permissions:      file.Accounts.Permissions != nil,
		TopicPermissions: file.Accounts.TopicPermissions != nil,
		Users:            file.Accounts.Users != nil,
		Globals:          file.Globals != nil,
	}
	for _, v := range s.Vhosts {
		for part, present := range sections {
			if present {
				v.Saw(part)
			} else {
				v.Miss(part, "the file has no such section")
			}
		}
	}
	return s
}

// SetAccounts gives the snapshot its users, and each vhost its permissions. A vhost without a name stands for unnamed.
func (s *Snapshot) SetAccounts(all broker.Accounts, unnamed string) {
	s.Users = nil
	for _, u := range all.Users {
		s.Users = append(s.Users, User{User: u})
	}
	for _, v := range s.Vhosts {
		name := cmp.Or(v.Name, unnamed)
		v.Permissions = slices.DeleteFunc(slices.Clone(all.Permissions), func(p broker.Permission) bool { return p.Vhost != name })
		v.TopicPermissions = slices.DeleteFunc(slices.Clone(all.TopicPermissions), func(p broker.TopicPermission) bool { return p.Vhost != name })
	}
}

// WithoutIdentity drops the global parameters that a cluster sets for itself, and which differ between any two.
func WithoutIdentity(globals []broker.Parameter) []broker.Parameter {
	own := []string{"cluster_name", "cluster_tags", "internal_cluster_id", "imported_definition_hash_value"}
	return slices.DeleteFunc(slices.Clone(globals), func(p broker.Parameter) bool { return slices.Contains(own, p.Name) })
}

// Definitions returns those that would give another broker the same vhost. Definitions cannot make an
// exclusive queue, so a durable one stands in for it.
func (v *Vhost) Definitions() *broker.Definitions {
	d := &broker.Definitions{Vhost: v.Vhost, Bindings: v.Bindings, Policies: v.Policies, Limits: v.Limits}
	for _, x := range v.Exchanges {
		if x.Name != "" {
			d.Exchanges = append(d.Exchanges, x.Exchange)
		}
	}
	for _, q := range v.Queues {
		spec := q.Queue
		spec.Durable = spec.Durable || spec.Exclusive
		if q.Type != "" {
			spec.Arguments = spec.Arguments.With("x-queue-type", broker.String(q.Type))
		}
		d.Queues = append(d.Queues, spec)
	}
	return d
}
