package inspect

import (
	"context"
	"fmt"

	"stompsh/shell/internal/connect/target"
	"stompsh/shell/internal/snapshot"
)

// RequireMajority is for a step that vouches for a topology. Where the nodes can be seen, a lost majority is a gap in each vhost.
// Where they cannot, the one that answered may be cut off from the rest, unless it still takes a declaration.
func RequireMajority(ctx context.Context, t *target.Target, s *snapshot.Snapshot) error {
	if s.NodesUnseen == "" || len(s.Vhosts) > 0 && t.TakesADeclaration(ctx, s.Vhosts[0].Name) {
		return nil
	}
	return fmt.Errorf("it is unknown whether this node has the cluster's majority, and so is up to date: %s", s.NodesUnseen)
}
