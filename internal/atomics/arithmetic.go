package atomics

type (
	integer interface {
		int8 | uint8 | int16 | uint16 | int32 | uint32 | int64 | uint64
	}
	ordered interface{ integer | float32 | float64 }
	number  interface {
		ordered | complex64 | complex128
	}
)

// The functions here return an element's next value. Each handles the
// operations that its constraint allows, and passes on the rest.

func onInteger[T integer](op Op, value, operand, compare T) T {
	switch op {
	case BOr:
		return value | operand
	case BAnd:
		return value & operand
	case BXor:
		return value ^ operand
	case MSwap:
		return operand&compare | value&^compare
	default:
		return onOrdered(op, value, operand, compare)
	}
}

func onOrdered[T ordered](op Op, value, operand, compare T) T {
	switch op {
	case Min:
		return pick(operand < value, operand, value)
	case Max:
		return pick(operand > value, operand, value)
	case CSwapLE:
		return pick(compare <= value, operand, value)
	case CSwapLT:
		return pick(compare < value, operand, value)
	case CSwapGE:
		return pick(compare >= value, operand, value)
	case CSwapGT:
		return pick(compare > value, operand, value)
	default:
		return onNumber(op, value, operand, compare)
	}
}

func onNumber[T number](op Op, value, operand, compare T) T {
	switch op {
	case Sum:
		return value + operand
	case Diff:
		return value - operand
	case Prod:
		return value * operand
	case LOr:
		return pick[T](value != 0 || operand != 0, 1, 0)
	case LAnd:
		return pick[T](value != 0 && operand != 0, 1, 0)
	case LXor:
		return pick[T]((value != 0) != (operand != 0), 1, 0)
	case Write:
		return operand
	case CSwap:
		return pick(compare == value, operand, value)
	case CSwapNE:
		return pick(compare != value, operand, value)
	default:
		return value
	}
}

func pick[T number](condition bool, yes, no T) T {
	if condition {
		return yes
	}
	return no
}
