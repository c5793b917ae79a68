package cleanup

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"stompsh/gateway/broker"
)

// This file restores a vhost's policies and settings.

func (u *undoing) restorePolicies(ctx context.Context) {
	names := slices.SortedFunc(maps.Keys(u.policies), func(a, b policyName) int { return cmp.Compare(a.name, b.name) })
	// A policy that would do harm by itself may do none once the others are back.
	names = slices.DeleteFunc(names, func(name policyName) bool { return u.restorePolicy(ctx, name) == "" })
	for _, name := range names {
		why := u.restorePolicy(ctx, name)
		if why == "" {
			continue
		}
		u.stays("the change to the policy "+name.name, why)
		set := u.policies[name].set
		for _, key := range []string{"dead-letter-exchange", "alternate-exchange"} {
			if outlet, has := set[len(set)-1].Text(key); has {
				u.keepRoute(ctx, exchange(outlet), "the policy "+name.name+" sends messages there")
			}
		}
	}
}

// restorePolicy returns the reason that the policy must stay as it is, or "".
func (u *undoing) restorePolicy(ctx context.Context, name policyName) (stays string) {
	before := u.policies[name].before
	stays, err := u.guard.RestoringPolicy(ctx, broker.Policy{Name: name.name, Operator: name.operator}, before, u.policies[name].set, u)
	if stays == "" && err == nil {
		err = u.administer(ctx, func(ctx context.Context, admin broker.Admin) error {
			if before == nil {
				return admin.DeletePolicy(ctx, name.name, name.operator)
			}
			return admin.SetPolicy(ctx, *before)
		})
	}
	u.fail("the policy "+name.name, err)
	return stays
}

func (u *undoing) restoreSettings(ctx context.Context) {
	if u.settings == nil || u.madeVhost {
		return
	}
	admin, err := u.site.Admin(ctx)
	if err == nil {
		_, err = admin.Import(ctx, []*broker.Definitions{u.settings})
	}
	u.fail("the settings of vhost "+u.vhost, err)
}

// rememberSettings notes those of a vhost's settings that some definitions are about to change for the first time.
func (f *Footprint) rememberSettings(changed, before *broker.Definitions) {
	if changed.Vhost.DefaultQueueType == "" && changed.Description == nil && changed.Tags == nil && changed.Limits == nil {
		return
	}
	if f.settings == nil {
		f.settings = &broker.Definitions{Vhost: broker.Vhost{Name: f.vhost}, VhostMustExist: true}
	}
	// An import leaves alone what is empty, so each setting that was absent is spelled out.
	s := f.settings
	if changed.Vhost.DefaultQueueType != "" && s.Vhost.DefaultQueueType == "" {
		s.Vhost.DefaultQueueType = cmp.Or(before.Vhost.DefaultQueueType, broker.Classic)
	}
	if changed.Description != nil && s.Description == nil {
		s.Description = cmp.Or(before.Description, new(""))
	}
	if changed.Tags != nil && s.Tags == nil {
		s.Tags = append([]string{}, before.Tags...)
	}
	if changed.Limits != nil && s.Limits == nil {
		s.Limits = broker.UsageLimits{}
		maps.Copy(s.Limits, before.Limits)
	}
}
