package convert

import (
	"math"
	"strconv"
	"strings"

	"stompsh/gateway/broker"
	"stompsh/gateway/formats/amqp10"
)

// WithDeaths is WithHeaders for a dead letter. The first header is x-death, and times has an element for each of its own.
func WithDeaths(m *broker.Message, headers broker.Table, times []broker.DeathTimes) *broker.Message {
	changed := withView(m, headers)
	if m.Original != nil {
		deaths := annotation(Deaths, deathsAsMaps(headers[0].Value, times))
		changed.Original = annotated(m.Original, append(TableTo10(headers[1:]), deaths))
	}
	return changed
}

// addPast completes the conversion of a message that has no Original.
func addPast(m *amqp10.Message, d broker.Delivery) {
	if d.Past.HasDied() {
		deaths := deathsAsMaps(d.Headers.Get(deathHeader), d.Past.Deaths)
		m.Annotations = merge(m.Annotations.Without(deathHeader), annotation(Deaths, deaths))
		if _, isGiven := givenSection(d.Message, annotationsHeader); !isGiven && d.Past.PublishedDeaths != nil {
			m.Annotations = append(m.Annotations, annotation(deathHeader, ValueTo10(d.Past.PublishedDeaths)))
		}
		// RabbitMQ converts the properties as they were published, so it shows the TTL that the first death has ended.
		for _, item := range deaths {
			death, _ := item.(amqp10.Map)
			if ttl, hasTTL := death.Get("ttl").(amqp10.Uint); hasTTL {
				m.Header.TTL = amqp10.Some(uint32(ttl))
			}
		}
	}
	m.Annotations = merge(m.Annotations, decodeAnnotations(d.Past.Annotations)...)
}

// deathsAsMaps turns an x-death that the engine wrote into x-opt-deaths. RabbitMQ can read that back only with the keys in this order.
func deathsAsMaps(header broker.Value, times []broker.DeathTimes) (maps amqp10.Array) {
	tables, _ := header.(broker.Array)
	for i, item := range tables[:min(len(tables), len(times))] {
		table, _ := item.(broker.Table)
		text := func(name string) string { return broker.Text(table.Get(name)) }
		var death amqp10.Map
		if ttl, err := strconv.ParseUint(text("original-expiration"), 10, 64); err == nil {
			death = append(death, annotation("ttl", amqp10.Uint(min(ttl, math.MaxUint32))))
		}
		count, _ := table.Int("count")
		keys, _ := table.Get("routing-keys").(broker.Array)
		var texts amqp10.Array
		for _, key := range keys {
			texts = append(texts, amqp10.String(broker.Text(key)))
		}
		maps = append(maps, append(death,
			annotation("queue", amqp10.String(text("queue"))),
			annotation("reason", amqp10.Symbol(text("reason"))),
			annotation("count", amqp10.Ulong(count)),
			annotation("first-time", amqp10.Timestamp(times[i].First)),
			annotation("last-time", amqp10.Timestamp(times[i].Last)),
			annotation("exchange", amqp10.String(text("exchange"))),
			annotation("routing-keys", texts)))
	}
	return maps
}

// deathsAsTables turns x-opt-deaths into x-death, or returns nil if it is no array of maps.
func deathsAsTables(v amqp10.Value) (tables broker.Array) {
	deaths, _ := v.(amqp10.Array)
	for _, item := range deaths {
		death, isMap := item.(amqp10.Map)
		if !isMap {
			return nil
		}
		var table broker.Table
		if ttl, hasTTL := amqp10.Integer(death.Get("ttl")); hasTTL {
			table = append(table, broker.Field{Name: "original-expiration", Value: broker.String(strconv.FormatInt(ttl, 10))})
		}
		for _, name := range [...]string{"count", "reason", "queue", "first-time", "exchange", "routing-keys"} {
			if value := ValueFrom10(death.Get(name)); value != nil && death.Get(name) != nil {
				table = append(table, broker.Field{Name: strings.TrimPrefix(name, "first-"), Value: value})
			}
		}
		tables = append(tables, table)
	}
	return tables
}
