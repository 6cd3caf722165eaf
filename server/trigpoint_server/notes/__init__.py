"""What people say of a case, apart from its points: comments, skips, referrals and rejections."""
