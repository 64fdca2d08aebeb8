package weft

import "github.com/weft-fabric/weft/internal/names"

// Order is a set of guarantees that one kind of operation does not overtake
// another on the way from one endpoint to another.
type Order uint64

// The orders, with libfabric's values.
const (
	OrderRAR       Order = 1 << 0  // read after read
	OrderRAW       Order = 1 << 1  // read after write
	OrderRAS       Order = 1 << 2  // read after send
	OrderWAR       Order = 1 << 3  // write after read
	OrderWAW       Order = 1 << 4  // write after write
	OrderWAS       Order = 1 << 5  // write after send
	OrderSAR       Order = 1 << 6  // send after read
	OrderSAW       Order = 1 << 7  // send after write
	OrderSAS       Order = 1 << 8  // send after send
	OrderData      Order = 1 << 16 // of completions: data is placed in order
	OrderRMARAR    Order = 1 << 32 // read after read, among RMA alone
	OrderRMARAW    Order = 1 << 33 // read after write, among RMA alone
	OrderRMAWAR    Order = 1 << 34 // write after read, among RMA alone
	OrderRMAWAW    Order = 1 << 35 // write after write, among RMA alone
	OrderAtomicRAR Order = 1 << 36 // read after read, among atomics alone
	OrderAtomicRAW Order = 1 << 37 // read after write, among atomics alone
	OrderAtomicWAR Order = 1 << 38 // write after read, among atomics alone
	OrderAtomicWAW Order = 1 << 39 // write after write, among atomics alone
)

var orderNames = names.Table[Order]{
	Kind:   "order",
	Set:    true,
	Prefix: "FI_ORDER_",
	Names: map[Order]string{
		OrderRAR:       "FI_ORDER_RAR",
		OrderRAW:       "FI_ORDER_RAW",
		OrderRAS:       "FI_ORDER_RAS",
		OrderWAR:       "FI_ORDER_WAR",
		OrderWAW:       "FI_ORDER_WAW",
		OrderWAS:       "FI_ORDER_WAS",
		OrderSAR:       "FI_ORDER_SAR",
		OrderSAW:       "FI_ORDER_SAW",
		OrderSAS:       "FI_ORDER_SAS",
		OrderData:      "FI_ORDER_DATA",
		OrderRMARAR:    "FI_ORDER_RMA_RAR",
		OrderRMARAW:    "FI_ORDER_RMA_RAW",
		OrderRMAWAR:    "FI_ORDER_RMA_WAR",
		OrderRMAWAW:    "FI_ORDER_RMA_WAW",
		OrderAtomicRAR: "FI_ORDER_ATOMIC_RAR",
		OrderAtomicRAW: "FI_ORDER_ATOMIC_RAW",
		OrderAtomicWAR: "FI_ORDER_ATOMIC_WAR",
		OrderAtomicWAW: "FI_ORDER_ATOMIC_WAW",
	},
	Aliases: map[string]Order{"FI_ORDER_NONE": 0, "FI_ORDER_STRICT": OrderSAS<<1 - 1},
}

// String returns libfabric's names for o, such as "FI_ORDER_RAR|FI_ORDER_RAW".
func (o Order) String() string { return orderNames.Format(o) }

// MarshalText returns the same text as String.
func (o Order) MarshalText() ([]byte, error) { return []byte(o.String()), nil }

// UnmarshalText reads that text, or a looser form such as "rar, raw".
func (o *Order) UnmarshalText(text []byte) error { return unmarshalName(&orderNames, o, text) }
