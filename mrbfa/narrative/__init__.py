"""Every sentence about results, built from structured values."""
