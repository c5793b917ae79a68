package target

import (
	"context"
	"net"
	"net/netip"
	"slices"
	"strings"
	"time"

	"stompsh/gateway/transports/amqpclient"
)

// This file tells whether two addresses may lead to the same broker. Logins and vhosts play no part.

// identifyTimeout limits each lookup of a name, and each greeting.
const identifyTimeout = 2 * time.Second

// SharesMachine reports whether two live brokers have a machine in common, and are not shown to be two brokers all
// the same. Only AMQP can show that, since a STOMP server does not say who it is.
func (a Address) SharesMachine(ctx context.Context, other Address) bool {
	others := other.sockets(ctx)
	shared := false
	for _, one := range a.sockets(ctx) {
		if slices.Contains(others, one) {
			return true
		}
		shared = shared || slices.ContainsFunc(others, func(s socket) bool { return s.machine == one.machine })
	}
	if !shared {
		return false
	}
	same, known := a.compareClusters(ctx, other)
	return same || !known
}

// SharesCluster reports whether two brokers give the same name for their cluster, as two of its nodes do.
func (a Address) SharesCluster(ctx context.Context, other Address) bool {
	same, _ := a.compareClusters(ctx, other)
	return same
}

func (a Address) compareClusters(ctx context.Context, other Address) (same, known bool) {
	if a.Protocol != OverAMQP || other.Protocol != OverAMQP {
		return false, false
	}
	names, others := a.clusterNames(ctx), other.clusterNames(ctx)
	same = slices.ContainsFunc(names, func(name string) bool { return slices.Contains(others, name) })
	return same, len(names) > 0 && len(others) > 0
}

// clusterNames reads the broker's greeting, and does not log in.
func (a Address) clusterNames(ctx context.Context) []string {
	live := amqpclient.Broker{Address: a.Host, ConnectTimeout: identifyTimeout}
	if a.Secure {
		config, err := a.TLS.Config()
		if err != nil {
			return nil
		}
		live.TLS = config
	}
	return live.ClusterNames(ctx)
}

// socket is a port on a machine, which is given by a name, by an IP address, or as thisMachine.
type socket struct{ machine, port string }

const thisMachine = "localhost"

// sockets returns every way of writing each of the broker's nodes.
func (a Address) sockets(ctx context.Context) (all []socket) {
	ctx, cancel := context.WithTimeout(ctx, identifyTimeout)
	defer cancel()
	for node := range strings.SplitSeq(a.Host, ",") {
		host, port, _ := net.SplitHostPort(node) // ParseAddress has joined them.
		port = strings.TrimLeft(port, "0")
		all = append(all, socket{strings.ToLower(strings.TrimSuffix(host, ".")), port})
		addresses, _ := net.DefaultResolver.LookupNetIP(ctx, "ip", host) // A name that leads nowhere is still compared as text.
		for _, ip := range addresses {
			all = append(all, socket{machineAt(ip.Unmap()), port})
		}
	}
	return all
}

func machineAt(ip netip.Addr) string {
	own, _ := net.InterfaceAddrs() // Loopback is known without them.
	isOwn := slices.ContainsFunc(own, func(address net.Addr) bool {
		network, isIP := address.(*net.IPNet)
		return isIP && network.IP.Equal(ip.AsSlice())
	})
	if isOwn || ip.IsLoopback() || ip.IsUnspecified() {
		return thisMachine
	}
	return ip.String()
}
