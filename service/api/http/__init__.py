"""What routes share: bodies, uploads, downloads, pages of a list, and problem replies."""
