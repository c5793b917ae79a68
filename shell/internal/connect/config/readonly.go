package config

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"slices"

	"stompsh/shell/internal/connect/target"
)

// inheritReadOnly makes an address read-only if it leads to one of the config file's read-only brokers.
func inheritReadOnly(ctx context.Context, a *target.Address) error {
	brokers, err := Brokers()
	if errors.Is(err, fs.ErrPermission) {
		return nil // It is another user's file, as when a container runs with a HOME that is not its own.
	}
	if err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(brokers)) {
		if !brokers[name].ReadOnly {
			continue
		}
		named := brokers[name].withFullPaths()
		protected, err := target.ParseAddress(named.URL)
		if err != nil || protected.Protocol == target.Embedded {
			continue // A mistake in the URL is reported when that name is used.
		}
		named.setTLS(&protected)
		if a.SharesMachine(ctx, protected) {
			a.ReadOnly = true
			a.ReadOnlyAs = name
			return nil
		}
	}
	return nil
}
