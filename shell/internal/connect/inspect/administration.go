package inspect

import (
	"context"
	"fmt"

	"stompsh/gateway/broker"
	"stompsh/gateway/engine"
	"stompsh/shell/internal/connect/target"
	"stompsh/shell/internal/snapshot"
)

const (
	accountParts   = snapshot.Users | snapshot.Permissions | snapshot.TopicPermissions
	parameterParts = snapshot.Limits | snapshot.Parameters
)

// AddAdministration loads some parts of snapshot.Administration for all of a snapshot's vhosts.
// What the user's tags do not let them see becomes a gap.
func AddAdministration(ctx context.Context, t *target.Target, to *snapshot.Snapshot, parts snapshot.Part) error {
	if t.Engine != nil {
		return addEngineAdministration(ctx, t.Engine, to)
	}
	api, err := t.APIOf(ctx, "")
	if err != nil {
		return err
	}
	access, err := api.Access(ctx)
	if err != nil {
		return err
	}
	labels, err := api.Labels(ctx)
	if err != nil {
		return err
	}
	for _, v := range to.Vhosts {
		v.Saw(parts)
		v.Label = labels[v.Name]
		if !access.Administrator {
			v.Miss(parts&(accountParts|snapshot.Globals), fmt.Sprintf("user %s is not an administrator", access.User))
		}
		if parts.Has(parameterParts) {
			var d broker.Definitions
			if err := api.In(v.Name).FillParameters(ctx, &d); err != nil {
				return err
			}
			setParameters(v, &d)
		}
	}
	if access.Administrator && parts.Has(snapshot.Globals) {
		if to.Globals, err = api.GlobalParameters(ctx); err != nil {
			return err
		}
	}
	if access.Administrator && parts.Has(accountParts) {
		return addAccounts(ctx, api, to)
	}
	return nil
}

func addEngineAdministration(ctx context.Context, from *engine.Engine, to *snapshot.Snapshot) error {
	for _, v := range to.Vhosts {
		exported, err := from.View(v.Name).Export(ctx, false)
		if err != nil {
			return err
		}
		v.Saw(snapshot.Administration)
		v.Label = new(exported[0].LabelOver(broker.Label{}))
		setParameters(v, exported[0])
	}
	to.Globals = from.GlobalParameters()
	return addAccounts(ctx, from, to)
}

func setParameters(v *snapshot.Vhost, from *broker.Definitions) {
	v.Limits = from.Limits
	v.Parameters = from.Parameters
	if from.ParametersUnknown != "" {
		v.Miss(snapshot.Parameters, from.ParametersUnknown)
	}
}

func addAccounts(ctx context.Context, from broker.Gatekeeper, to *snapshot.Snapshot) error {
	accounts, err := from.Accounts(ctx)
	to.SetAccounts(accounts, "")
	return err
}

// ShowsEveryVhost reports whether the broker lists even the vhosts that its user may not enter.
func ShowsEveryVhost(ctx context.Context, t *target.Target) (bool, error) {
	if t.Engine != nil {
		return true, nil
	}
	api, err := t.APIOf(ctx, "")
	if err != nil {
		return false, err
	}
	access, err := api.Access(ctx)
	return access.SeesOthers, err
}
