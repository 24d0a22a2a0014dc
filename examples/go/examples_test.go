// Go's standard library under isotrace. Choose one test:
//
//	go test -count=1 -v -exec "isotrace test" -run TestBigExp
package examples

import (
	"bytes"
	"crypto/ecdh"
	"crypto/hmac"
	"crypto/sha256"
	"crypto/subtle"
	"math/big"
	"testing"

	"isotrace"
)

func TestConstantTimeCompare(t *testing.T) {
	tag, guess := []byte{31: 7}, []byte{31: 1}
	isotrace.Classify(tag)
	if isotrace.Declassified(subtle.ConstantTimeCompare(tag, guess)) == 1 {
		t.Error("different tags are equal")
	}
}

func TestHMAC(t *testing.T) {
	mac := hmac.New(sha256.New, secretKey())
	mac.Write(make([]byte, 1<<15))
	isotrace.Keep(mac.Sum(nil))
}

// Leaks, as its documentation says.
func TestBigExp(t *testing.T) {
	modulus := new(big.Int).SetBytes(bytes.Repeat([]byte{0xe7}, 32))
	exponent := new(big.Int).SetBytes(bytes.Repeat([]byte{0x5a}, 32))
	isotrace.Classify(exponent.Bits())
	isotrace.Keep(new(big.Int).Exp(big.NewInt(3), exponent, modulus).Bits())
}

// Branches on whether the shared secret is zero, which it then reports as an error.
func TestX25519(t *testing.T) { exchange(t, ecdh.X25519(), secretKey()) }

// Branches on whether the scalar is in range, and on whether a product is the point at infinity.
func TestP256(t *testing.T) { exchange(t, ecdh.P256(), secretKey()) }

func secretKey() []byte {
	key := bytes.Repeat([]byte{0x5a}, 32)
	isotrace.Classify(key)
	return key
}

func exchange(t *testing.T, curve ecdh.Curve, scalar []byte) {
	peer, err := curve.NewPrivateKey(bytes.Repeat([]byte{0x21}, 32))
	if err != nil {
		t.Fatal(err)
	}
	key, err := curve.NewPrivateKey(scalar)
	if err != nil {
		t.Fatal(err)
	}
	shared, err := key.ECDH(peer.PublicKey())
	if err != nil {
		t.Fatal(err)
	}
	isotrace.Keep(shared)
}
