package engine

import (
	"os"
	"runtime"
	"slices"
	"strconv"
	"time"

	"stompsh/gateway/broker"
	"stompsh/gateway/formats/mgmt"
)

// NodeReport describes the engine's one node. Its memory is that of messages, which is what the alarm watches.
func (e *Engine) NodeReport() mgmt.NodeReport {
	e.lock()
	defer e.unlock()
	return mgmt.NodeReport{
		Name:        NodeName,
		Type:        "disc",
		Running:     true,
		Partitions:  []string{},
		Process:     strconv.Itoa(os.Getpid()),
		Processors:  runtime.NumCPU(),
		Uptime:      time.Duration(e.clock.now - e.started).Milliseconds(),
		MemoryUsed:  e.memory,
		MemoryLimit: e.options.MaxMemory,
	}
}

// ExchangeTypes lists those that can be declared.
func (e *Engine) ExchangeTypes() []broker.ExchangeType {
	all := []broker.ExchangeType{broker.Direct, broker.Fanout, broker.Headers, broker.Topic}
	return append(all, slices.Sorted(slices.Values(e.flavor.extraExchanges))...)
}

const transientQueues = "transient_nonexcl_queues"

// DeprecatedFeatures lists those of RabbitMQ's that the engine has a rule for.
func (e *Engine) DeprecatedFeatures() []mgmt.DeprecatedFeature {
	all := []mgmt.DeprecatedFeature{
		{Name: "classic_queue_mirroring", State: "denied", Phase: "removed", ProvidedBy: "rabbit"},
	}
	for _, name := range []string{"global_qos", "queue_master_locator", transientQueues} {
		feature := mgmt.DeprecatedFeature{Name: name, State: "permitted", Phase: "permitted_by_default", ProvidedBy: "rabbit"}
		if e.flavor.deniesDeprecated {
			feature.State = "denied"
			feature.Phase = "denied_by_default"
		}
		all = append(all, feature)
	}
	return all
}

// UsedDeprecatedFeatures lists transient queues, if there is one that is not exclusive. RabbitMQ does not
// look for uses of the other permitted features either.
func (e *Engine) UsedDeprecatedFeatures() []mgmt.DeprecatedFeature {
	e.lock()
	defer e.unlock()
	for _, v := range e.vhosts {
		for _, q := range v.queues {
			if !q.Durable && !q.Exclusive {
				isOther := func(f mgmt.DeprecatedFeature) bool { return f.Name != transientQueues }
				return slices.DeleteFunc(e.DeprecatedFeatures(), isOther)
			}
		}
	}
	return nil
}
